"""Gives some of a folder's files to the importer, and says what became of each."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from django.db import transaction
from django.db.models import Max
from django.db.models.functions import MD5

from accounts.access import scope_of
from accounts.models import User
from core import jobs
from core.db import md5_hex
from kos.folders.scanning import Found
from kos.wiki.models import Page
from memories.changes import links
from memories.indexing import entries
from memories.models import Correction, Memory, MemoryType
from memories.services import Draft
from memories.versions import link_versions
from transfer.importer import runner, speakers, uploads
from transfer.importer.locks import Work, claim
from transfer.importer.notes import is_file
from transfer.importer.progress import Outcome, PageResult, Progress, Tally
from transfer.models import Import
from transfer.readers import NeedsAnswer, Note, Skipped, Source, Unreadable, open_source

_ANSWERS = {"confirm": "Add --yes to do so.", "me": "Add --me NAME."}
_TRIMMED = "What you forgot of it is left out."


@dataclass
class Result:
    memory_ids: list[int] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    is_written: bool = False
    is_conflict: bool = False
    is_forgotten: bool = False  # this text of it
    stays_forgotten: bool = False  # whatever the file comes to say
    why_left_out: str = ""  # as a link is
    has_records: bool = False  # chats or rows, which are not tied to the file
    has_failed: bool = False


def _file_at(where: str, names: Container[str]) -> str | None:
    """The file that a place is in, such as "a.csv, line 3" or "a.zip/b.md"."""
    ends = [*(each.start() for each in re.finditer(r", |: |/", where)), len(where)]
    return next((where[:end] for end in reversed(ends) if where[:end] in names), None)


@dataclass(frozen=True)
class Importer:
    user: User
    root: Path
    workspace: str  # empty: as the importer chooses
    confirm: bool
    me: Sequence[str] | None

    def run(self, files: Sequence[Found]) -> tuple[dict[str, Result], list[str]]:
        """The results by name, and the notices that are about no one file."""
        try:
            return jobs.until_undisturbed(lambda: self._run(files))
        except Unreadable as error:
            if len(files) > 1:  # one file's question or failure must not hold up the others
                halves = [self.run(files[: len(files) // 2]), self.run(files[len(files) // 2 :])]
                return halves[0][0] | halves[1][0], halves[0][1] + halves[1][1]
            answer = _ANSWERS.get(error.field, "Use `import` to answer.") if isinstance(error, NeedsAnswer) else ""
            cause = f"{_after(files[0].name, str(error))} {answer}".strip()
            return {files[0].name: Result(details=[cause], has_failed=True)}, []

    @contextmanager
    def _job(self) -> Iterator[Import]:
        """Deleted afterwards, or each saved file would be listed as an import."""
        newest = Memory.objects.aggregate(newest=Max("pk"))["newest"] or 0
        job = Import.objects.create(
            user=self.user,
            workspace=self.workspace,
            is_confirmed=self.confirm,
            me=speakers.digests(self.me),
            is_upload=False,
            newest_before=newest,
        )
        try:
            with claim(Work.STORING, job.pk):
                yield job
        finally:
            Import.objects.filter(pk=job.pk).delete()

    def _run(self, files: Sequence[Found]) -> tuple[dict[str, Result], list[str]]:
        results, tallies = {file.name: Result() for file in files}, list[Tally]()
        only, zone = [file.path for file in files], self.user.zone
        with (
            self._job() as job,
            uploads.scratch_folder(job) as scratch,
            open_source(self.root, name=self.root.name, zone=zone, scratch=scratch, only=only) as source,
        ):
            notices = runner.store_source(source, Progress(job, on_record=tallies.append))
            _note_problems(results, source)
            written = {each.memory.pk for tally in tallies for each in tally.written}
            for file in source.files():
                result = results[_file_at(file.file.name, results) or file.path]
                notes = [each for each in file.items if isinstance(each, Note) and is_file(each.draft.external_id)]
                if drafts := [each.draft for each in notes if each.vault_path is None]:
                    self._settle_notes(result, drafts, written)
                result.why_left_out, result.has_records = "", len(notes) < len(file.items)
                result.is_written |= result.has_records and bool(written)
        for tally in tallies:
            for where, page in tally.pages.items():
                _note_page(results[_file_at(where, results) or where], page)
            for where, outcome in tally.files.items():
                _note_attachment(results[_file_at(where, results) or where], where, outcome)
        return results, notices

    @transaction.atomic
    def _settle_notes(self, result: Result, drafts: Sequence[Draft], written: Container[int]) -> None:
        """Makes the file's text the current version. An import cannot know that a rewritten file is the same one."""
        workspace_ids = scope_of(self.user).own_unless_named(self.workspace or None).workspace_ids
        entries.lock_workspaces(workspace_ids)
        notes = Memory.objects.filter(workspace__in=workspace_ids, type=MemoryType.NOTE, conversation=None)
        same_id = notes.filter(external_id__in=[draft.external_id for draft in drafts]).order_by("-pk")
        stored = list(same_id.annotate(digest=MD5("content")).defer("content"))
        corrected = set(Correction.objects.filter(memory__in=stored).values_list("memory", flat=True))
        for draft in drafts:
            own, digest = [each for each in stored if each.external_id == draft.external_id], md5_hex(draft.content)
            now = next((each for each in own if each.pk in written or each.digest == digest), None)
            now = now or next((each for each in own if each.pk in corrected), None)
            if now is None:
                result.is_forgotten, result.stays_forgotten = True, not own
                continue
            others = [each for each in own if each != now and each.workspace_id == now.workspace_id]
            if is_reverted := now.superseded_by_id in {each.pk for each in others}:
                links.store({now.pk: None})
            current = [each for each in others if each.superseded_by_id is None]
            link_versions([(each, now) for each in current if each.pk not in corrected])
            result.memory_ids.append(now.pk)
            result.is_written |= now.pk in written or is_reverted
            if now.pk in written and (edited := next((each for each in current if each.pk in corrected), None)):
                result.is_conflict = True
                result.details.append(
                    f"Edited on both sides. Yours is {edited.public_id} and the file's is {now.public_id}; "
                    "choose under My memory, To review."
                )


def _after(name: str, message: str) -> str:
    return message.removeprefix(name).lstrip(",: /")


def _note_problems(results: dict[str, Result], source: Source) -> None:
    for item in source.items():
        if isinstance(item, Skipped) and (name := _file_at(item.where, results)):
            if item.where == name:
                results[name].has_failed, results[name].why_left_out = item.is_problem, item.reason
            if item.is_problem:
                results[name].details.append(_after(name, f"{item.where}: {item.reason}"))
    for warning in source.warnings:
        if name := _file_at(warning, results):
            results[name].details.append(_after(name, warning))


def _note_attachment(result: Result, name: str, outcome: Outcome | str) -> None:
    has_text = bool(result.memory_ids or result.has_records)
    if isinstance(outcome, str):
        result.details.append(_after(name, outcome))
        result.has_failed |= not has_text
    elif outcome is not Outcome.FORGOTTEN_TEXT:
        result.is_written |= outcome.writes
        result.is_forgotten = result.stays_forgotten = False  # its text may be stored under another name
    elif not has_text:
        result.is_forgotten = result.stays_forgotten = True


def _note_page(result: Result, page: PageResult) -> None:
    result.memory_ids += [page.memory.pk] if page.memory else []
    result.is_forgotten |= page.outcome in (Outcome.FORGOTTEN_TEXT, Outcome.FORGOTTEN_PAGE)
    result.stays_forgotten |= page.outcome is Outcome.FORGOTTEN_PAGE
    result.is_written |= page.outcome.writes
    if page.memory and page.outcome in (Outcome.REPLACED_EDIT, Outcome.KEPT_EDIT):
        stored = Page.objects.get(pk=page.memory.pk)
        sides = ("your", "the file's") if page.outcome is Outcome.KEPT_EDIT else ("the file's", "yours")
        result.is_conflict = True
        result.details.append(
            f"Edited on both sides. The page has {sides[0]} text, and {sides[1]} is version {stored.version - 1} "
            f"at {stored.url}/history."
        )
    result.details += [_TRIMMED] if page.is_trimmed else []
