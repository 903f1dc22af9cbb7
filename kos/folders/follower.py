"""Compares a folder with what was last seen of it, and applies the difference."""

import time
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from django.db import transaction
from django.db.models import Q
from django.http import Http404
from django.utils import timezone

from accounts.access import Grant, Scope, scope_of, writable_workspace
from accounts.models import User
from core.bulk import save_all
from core.db import try_advisory_lock
from kos.folders import matching, scanning, services
from kos.folders.importing import Importer, Result
from kos.folders.models import SyncedFile, key_of
from kos.folders.scanning import Found, Listing
from kos.folders.types import Event, Line
from kos.wiki.vault.importer import mark_paths, unmark_paths
from memories.documents import DOCUMENT_PREFIX
from memories.indexing import backlog, entries
from memories.models import Memory, MemoryType, Pending
from transfer.models import Import
from transfer.readers.drafts import as_id
from transfer.readers.vaults import is_markdown

State = SyncedFile.State
_T = TypeVar("_T")

GRACE_SECONDS = 10.0  # for which a missing file may come back
MOST_DELETED = 20  # at once; more than that, or than half of the files, looks like an accident
_BATCH = 500  # files
_FIELDS = ("folder", "state", "stamp", "digest", "sketch", "is_mounted", "memory_ids", "has_attachment")
_HELD = "Nothing is removed. If that is meant, run sync with --delete-missing."
_STAYS_OUT = "You forgot it, so it stays out."


def _batches(files: Sequence[_T]) -> Iterator[Sequence[_T]]:
    return (files[start : start + _BATCH] for start in range(0, len(files), _BATCH))


class Follower:
    def __init__(
        self,
        *,
        user: User,
        root: Path,
        workspace: str,
        report: Callable[[Line], None],
        confirm: bool = False,
        me: Sequence[str] | None = None,
    ) -> None:
        self.user, self.root, self.report, self.confirm, self.me = user, root, report, confirm, me
        self.home, self.is_named = writable_workspace(user, workspace or None), bool(workspace)
        self.in_workspace = SyncedFile.objects.filter(workspace=self.home.workspace_id)
        self.rows = self.in_workspace.filter(folder=str(root))
        self.is_away = False
        self._names: dict[str, str] = {}  # by key
        self._folders: set[Path] = set()
        self._missing: set[str] = set()  # keys of files that may yet come back
        self._quiet_since = time.monotonic()  # when a file last went, or came back
        self._said: set[Line] = set()
        self._is_first = True

    @contextmanager
    def claim(self) -> Iterator[bool]:
        """False if another process follows this folder for the workspace's owner."""
        with try_advisory_lock(int(key_of(f"{self.home.owner_id} {self.root}")[:15], 16)) as is_ours:
            yield is_ours

    @property
    def is_waiting(self) -> bool:
        return bool(self._missing)

    def look(self, paths: Collection[Path] | None = None) -> None:
        """Looks at these paths, or else at the whole folder."""
        paths = paths and [path for path in paths if not scanning.is_ignored(self.root, path)]
        if self.is_away or any(path in self._folders or path.is_dir() for path in paths or ()):
            paths = None
        if paths is None or paths:
            self._compare(paths)
        if self._missing and time.monotonic() - self._quiet_since >= GRACE_SECONDS:
            self._settle_missing()

    def delete_missing(self) -> None:
        """Takes all files that are missing now for deleted, however many."""
        self._missing.update(self.rows.filter(state=State.HELD).values_list("key", flat=True))
        self._settle_missing(is_meant=True)

    def index(self) -> bool:
        """Takes one step towards finding it all by meaning. False once nothing is left."""
        imported = Pending.objects.filter(owner_id=self.home.owner_id, source__gt=0)
        queue = imported.exclude(source__in=Import.objects.values("pk"))  # only sync deletes its imports
        if backlog.step(queue):
            return True
        if is_left := queue.exists():
            time.sleep(0.2)  # the server's worker is at it
        return is_left

    def _say_once(self, line: Line) -> None:
        if line not in self._said:
            self._said.add(line)
            self.report(line)

    def _scope(self) -> tuple[Scope, Grant]:
        """Read afresh, since the workspace may be renamed, deleted or no longer shared."""
        scope = scope_of(User.objects.filter(pk=self.user.pk).first() or self.user)
        if (home := next((each for each in scope.grants if each.workspace_id == self.home.workspace_id), None)) is None:
            raise Http404(f"The workspace {self.home.name} is gone, or no longer shared with you.")
        scope.require_write(home.workspace_id)
        return scope, home

    @contextmanager
    def _writing(self, rows: Iterable[SyncedFile]) -> Iterator[Scope]:
        scope, home = self._scope()
        memories = services.writable(scope, [pk for row in rows for pk in row.memory_ids])
        with transaction.atomic():
            entries.lock_workspaces([home.workspace_id, *memories.values_list("workspace", flat=True)])
            yield scope

    def _scan(self, paths: Collection[Path] | None) -> Listing | None:
        try:
            return scanning.scan(self.root, paths)
        except OSError as error:
            if not self.is_away:
                self.report(Line(Event.MISSING, str(self.root), f"{error.strerror}. Nothing is removed."))
            self.is_away, self._missing = True, set()
            return None

    def _compare(self, paths: Collection[Path] | None) -> None:
        if (listing := self._scan(paths)) is None:
            return
        if self.is_away:
            self.report(Line(Event.BACK, str(self.root)))
        self.is_away = False
        for name, cause in listing.unreadable.items():
            self._say_once(Line(Event.SKIPPED, name, f"The folder cannot be read ({cause})."))
        files = {key_of(name): file for name, file in listing.files.items()}
        self._names |= {key: file.name for key, file in files.items()}
        rows = self.rows
        if paths is None:
            self._folders = listing.folders
        else:
            rows = rows.filter(key__in=[key_of(scanning.name_of(self.root, path)) for path in paths])
        seen = {key: rest for key, *rest in rows.values_list("key", "state", "stamp", "digest")}
        gone = {key for key, (state, *_) in seen.items() if state == State.PRESENT and key not in files}
        if (missing := (self._missing | gone) - files.keys()) != self._missing:
            self._missing, self._quiet_since = missing, time.monotonic()

        def may_differ(key: str) -> bool:
            state, stamp, digest = seen.get(key, (None, "", ""))
            is_retried = self._is_first and not digest
            return paths is not None or state != State.PRESENT or stamp != files[key].stamp or is_retried

        if new := [file for key, file in files.items() if key not in seen]:
            self._follow_renames(new, files)
        for batch in _batches(sorted((files[key] for key in filter(may_differ, files)), key=lambda each: each.name)):
            self._take(batch)
        if self._is_first and (held := sum(row[0] == State.HELD and key not in files for key, row in seen.items())):
            self.report(Line(Event.MISSING, f"{held:,} of the files, still", _HELD))
        self._is_first = False

    def _named(self, rows: Iterable[SyncedFile]) -> list[matching.Missing]:
        """A file that went before this run is known by the name that its memories have, if it has any."""
        found = list(rows)
        if unnamed := [row for row in found if row.key not in self._names]:
            self._names |= {row.key: "" for row in unnamed} | services.stored_names(self.home.workspace_id, unnamed)
        return sorted(((self._names.get(row.key, ""), row) for row in found), key=lambda each: each[0])

    def _follow_renames(self, new: Sequence[Found], present: Container[str]) -> None:
        absent = self.rows.filter(Q(key__in=self._missing) | ~Q(state=State.PRESENT))
        if not (missing := self._named(row for row in absent if row.key not in present)):
            return
        # Another folder's file, or an earlier import, may have the new name already.
        taken = set(self.in_workspace.filter(key__in=[key_of(each.name) for each in new]).values_list("key", flat=True))
        stored = Memory.objects.filter(workspace=self.home.workspace_id, external_id__in=map(_id_of, new))
        taken |= set(stored.values_list("external_id", flat=True))  # type: ignore[arg-type]
        moves = matching.renames(missing, [each for each in new if taken.isdisjoint([key_of(each.name), _id_of(each)])])
        for batch in _batches(moves):
            self._rename(batch)

    def _rename(self, moves: Sequence[tuple[str, SyncedFile, Found]]) -> None:
        with self._writing(row for _, row, _ in moves) as scope:
            forgotten = set(self.rows.filter(pk__in=[row.pk for _, row, _ in moves]).exclude(forgotten_at=None))
            services.rename(scope, self.home.workspace_id, [(old, new.name, row.memory_ids) for old, row, new in moves])
            unmark_paths(self.home, [old for old, row, _ in moves if row in forgotten])
            mark_paths(self.home, [new.name for _, row, new in moves if row in forgotten])
            for _, row, new in moves:
                self._missing.discard(row.key)
                row.key, row.state = key_of(new.name), State.PRESENT
                if row.has_attachment and is_markdown(new.name) and row not in forgotten:
                    row.digest = ""  # a new title drops the page's original file, so read that again
            save_all([row for _, row, _ in moves], "key", "state", "digest")
        for old, row, new in moves:
            self.report(Line(Event.RENAMED, f"{old or 'a file'} -> {new.name}", _STAYS_OUT if row in forgotten else ""))

    def _take(self, files: Sequence[Found]) -> None:
        """Imports those whose bytes have changed."""
        scope, home = self._scope()
        known = {row.key: row for row in self.in_workspace.filter(key__in=[key_of(file.name) for file in files])}
        rows, changed, lines = {}, [], {}
        for file in files:
            row = known.get(key := key_of(file.name)) or SyncedFile(workspace_id=home.workspace_id, key=key)
            if row.pk and row.folder != str(self.root) and Path(row.folder, file.name).exists():
                cause = f"{row.folder} has a file of that name in this workspace. Use another --workspace."
                self._say_once(Line(Event.SKIPPED, file.name, cause))
                continue
            rows[file] = row
            if file.digest and file.digest == row.digest:
                lines[file] = Line(Event.BACK, file.name) if row.state != State.PRESENT else None
            elif self._stays_forgotten(row, file):
                lines[file] = Line(Event.FORGOTTEN, file.name, _STAYS_OUT)
            else:
                changed.append(file)
                continue
            row.digest, row.sketch = file.digest, file.sketch
        results = self._import(scope, home, {file: rows[file] for file in changed})
        attached = services.attachments(home.workspace_id, [file.name for file in changed])
        for file in changed:
            result, row = results[file.name], rows[file]
            lines[file] = _line_for(file.name, result, row)
            row.memory_ids = result.memory_ids or row.memory_ids
            row.has_attachment = file.name in attached and not result.has_records
            row.digest, row.sketch = "" if result.has_failed else file.digest, file.sketch or row.sketch
        for file, row in rows.items():
            row.folder, row.state, row.stamp, row.is_mounted = (
                str(self.root),
                State.PRESENT,
                file.stamp,
                file.is_mounted,
            )
        with transaction.atomic():
            SyncedFile.objects.bulk_create(
                [_unsaved(row) for row in rows.values()],
                update_conflicts=True,
                unique_fields=["workspace", "key"],
                update_fields=_FIELDS,
            )
            out = [key_of(name) for name, result in results.items() if result.stays_forgotten]
            self.rows.filter(key__in=out).update(forgotten_at=timezone.now())
        for line in filter(None, map(lines.get, files)):
            self.report(line)

    def _stays_forgotten(self, row: SyncedFile, file: Found) -> bool:
        if row.forgotten_at is None:  # a picture has no memory, and its tombstone is only for its old bytes
            is_only_attachment = row.has_attachment and not row.memory_ids
            return is_only_attachment and not services.attachments(row.workspace_id, [file.name])
        is_another = row.state == State.DELETED and not matching.is_same_file(row, file)  # such as an Untitled.md
        stored = Memory.objects.filter(workspace=row.workspace_id, external_id=_id_of(file))
        if is_another or stored.filter(created_at__gt=row.forgotten_at).exists():  # an import has brought it back
            self.in_workspace.filter(pk=row.pk).update(forgotten_at=None)
            return False
        return True

    def _import(self, scope: Scope, home: Grant, rows: dict[Found, SyncedFile]) -> dict[str, Result]:
        """A page that was moved to another workspace is followed there."""
        memories = services.writable(scope, [pk for row in rows.values() for pk in row.memory_ids])
        moved = dict(memories.exclude(workspace=home.workspace_id).values_list("pk", "workspace"))
        usual = home.name if self.is_named or home.name != self.home.name else ""
        groups: dict[str, list[Found]] = {}
        for file, row in rows.items():
            workspace = next((scope.names[moved[pk]] for pk in row.memory_ids if pk in moved), usual)
            groups.setdefault(workspace, []).append(file)
        results: dict[str, Result] = {}
        for workspace, files in groups.items():
            own, notices = Importer(scope.user, self.root, workspace, self.confirm, self.me).run(files)
            results |= own
            for notice in notices:
                self._say_once(Line(Event.WARNING, "", notice))
        return results

    def _settle_missing(self, *, is_meant: bool = False) -> None:
        missing, self._missing = self._named(self.rows.filter(key__in=self._missing)), set()
        if (listing := self._scan([self.root / name for name, _ in missing if name])) is None:
            return
        missing = [(name, row) for name, row in missing if name not in listing.files]  # its event may be yet to come
        is_many = len(missing) > min(
            MOST_DELETED, self.rows.filter(state=State.PRESENT)[: 2 * MOST_DELETED].count() / 2
        )
        held, deleted = list[matching.Missing](), list[matching.Missing]()
        for name, row in missing:
            is_gone = not name or scanning.is_gone(self.root, name, was_mounted=row.is_mounted and not is_meant)
            (deleted if is_gone and (is_meant or not is_many) else held).append((name, row))
        with self._writing(row for _, row in deleted) as scope:
            kept = services.remove(scope, self.home.workspace_id, [(name, row.memory_ids) for name, row in deleted])
            forgotten = [(name, row) for name, row in deleted if row.forgotten_at]
            unmark_paths(self.home, [name for name, _ in forgotten])  # the row knows the file, if it comes back
            staying = [row.pk for (_, row), one in zip(deleted, kept, strict=True) if one or row.forgotten_at]
            self.rows.filter(pk__in=[row.pk for _, row in deleted]).exclude(pk__in=staying).delete()
            self.rows.filter(pk__in=staying).update(state=State.DELETED)
            self.rows.filter(pk__in=[row.pk for _, row in held]).update(state=State.HELD)
        for (name, row), one in zip(deleted, kept, strict=True):
            self.report(Line(Event.DELETED, name or "a file", _what_stays(row, one)))
        for name, _ in held:
            self.report(Line(Event.MISSING, name or "a file"))
        if held:
            self.report(Line(Event.WARNING, "", f"{len(held):,} went missing at once, or are out of reach. {_HELD}"))


def _what_stays(row: SyncedFile, kept: Memory | None) -> str:
    if kept:
        place = kept.metadata["url"] if kept.type == MemoryType.PAGE else kept.public_id
        return f"It was {'pinned' if kept.pinned else 'edited'} here, so {place} stays."
    return "" if row.memory_ids or row.has_attachment or row.forgotten_at else "Any chats or records from it stay."


def _id_of(file: Found) -> str | None:
    return as_id(DOCUMENT_PREFIX + file.name)


def _unsaved(row: SyncedFile) -> SyncedFile:
    return SyncedFile(workspace_id=row.workspace_id, key=row.key, **{name: getattr(row, name) for name in _FIELDS})


def _line_for(name: str, result: Result, before: SyncedFile) -> Line | None:
    """None for a file that an earlier import had stored."""
    detail = " ".join(dict.fromkeys(result.details))
    if result.has_failed or result.why_left_out:
        return Line(Event.SKIPPED, name, detail or result.why_left_out)
    if result.is_conflict:
        return Line(Event.CONFLICT, name, detail)
    if result.is_forgotten and not result.is_written:
        return Line(Event.FORGOTTEN, name, _STAYS_OUT)
    if not (before.digest or result.is_written):
        return None
    return Line(Event.CHANGED if before.digest or before.memory_ids else Event.NEW, name, detail)
