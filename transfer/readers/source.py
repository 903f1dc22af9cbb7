"""Opens a file, zip or folder. One pass detects formats and checks everything, before any item is returned."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Protocol, Self
from zoneinfo import ZoneInfo

from core import disk
from transfer.readers import (
    canvas,
    chatgpt,
    claude,
    claude_code,
    coding_sessions,
    converted,
    documents,
    files,
    gemini_page,
    json_files,
    limits,
    tables,
    unsupported,
    vault_files,
    vaults,
    whatsapp,
)
from transfer.readers.context import ReadContext
from transfer.readers.files import File, Meter
from transfer.readers.slack_channels import Channels
from transfer.readers.spool import Spool
from transfer.readers.times import TimeParser
from transfer.readers.types import BadFile, Item, NeedsAnswer, OtherFile, Skipped, Unreadable, Unsupported
from transfer.readers.vault_files import VaultFile
from transfer.readers.vaults import Vault, is_markdown


class Format(Protocol):
    def recognises(self, reading: ReadContext) -> bool: ...

    def read(self, reading: ReadContext) -> None: ...


# The first that recognises a file reads it. Exports that are JSON are listed in json_files.EXPORTS.
TEXT_FORMATS: tuple[Format, ...] = (gemini_page, whatsapp, converted, canvas, json_files, tables, documents)
BINARY_FORMATS: tuple[Format, ...] = (converted,)

_ARCHIVES = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")


def read_file(reading: ReadContext) -> None:
    name, start = reading.file.name, reading.start
    if claude_code.SIDE_FILE.search(name):
        raise OtherFile(name, coding_sessions.SUBAGENT)
    if reading.head and reading.file.meter.vault.is_one and vaults.is_markdown(name):
        return documents.read(reading)  # a page may look like a table, or begin like JSON
    if not vaults.is_markdown(name):
        unsupported.refuse_text(reading.head, name)
    for each in TEXT_FORMATS if reading.head else BINARY_FORMATS:
        if each.recognises(reading):
            return each.read(reading)
    if not start.strip(b"\xef\xbb\xbf\xff\xfe"):
        raise OtherFile(name, documents.EMPTY)
    if start.startswith(_ARCHIVES) or start[257:262] == b"ustar":
        raise BadFile(name, "It is an archive, but not a zip. Unpack it, and import the files.")
    raise OtherFile(name, documents.UNKNOWN)


_START_BYTES = 64 * 1024


class Source:
    """The same input gives the same items in the same order, so an import can resume by number."""

    def __init__(
        self,
        spool: Spool,
        format: str,
        warnings: list[str],
        left_out: Counter[str],
        vault: Vault,
        walk: Callable[[], Iterator[VaultFile]],
    ) -> None:
        self._spool, self._vault, self._walk = spool, vault, walk
        self.is_vault = vault.is_one
        self._known: set[int] = set()  # offsets
        self.left_out = left_out  # files, records and parts of records that are no problem, by the reason
        self._offsets, self._sizes = spool.places()
        self.format, self.warnings = format, warnings
        self.total, self.total_weight = len(spool), int(self._sizes.sum())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._spool.close()

    def weight(self, index: int) -> int:
        """The item's approximate size in bytes."""
        return int(self._sizes[index])

    def items(self, start: int = 0) -> Iterator[Item]:
        """Conversations come newest first, and then the rest in the order of their files."""
        for index in range(start, self.total):
            if (offset := int(self._offsets[index])) in self._known:
                yield Skipped(f"Item {index + 1}", "Its file is already stored.", is_problem=False)
            else:
                yield self._vault.placed(self._spool.get(offset, self.weight(index)))

    def files(self) -> Iterator[VaultFile]:
        """Of a vault. Read each before requesting the next."""
        return self._walk()

    def paths(self) -> set[str]:
        """In the vault, of all that was read."""
        return set(map(self._vault.path_of, self._vault.items))

    def skip(self, file: VaultFile) -> None:
        """Leaves out what was read from it."""
        self._known.update(file.offsets)


class _Scan:
    def __init__(self, spool: Spool, zone: ZoneInfo, day_first: bool | None, scratch: Path) -> None:
        self._spool, self._zone, self._day_first, self._scratch = spool, zone, day_first, scratch
        self.left_out: Counter[str] = Counter()
        self.formats: set[str] = set()
        self.warnings: list[str] = []
        self.cause: BadFile | None = None  # the error to report if nothing can be imported
        self.unread: Counter[str] = Counter()  # the files among `left_out`, which a vault keeps
        self.channels = Channels(spool)
        self._has_side_files = False

    def take(self, found: File | BadFile) -> None:
        before = len(self._spool)
        try:
            if isinstance(found, BadFile):
                raise found
            if found.may_be_side_file and self._has_side_files:
                found.meter.vault.side_files.add(found.name)
                raise OtherFile(found.name, claude.SIDE_FILE)
            reading = self._read(found, self._day_first)
        except BadFile as error:
            is_problem = not isinstance(error, OtherFile)
            if isinstance(found, File) and error.reason == documents.EMPTY and is_markdown(found.name):
                found.meter.vault.empty_files.add(error.where)
            self.left_out[error.reason] += not is_problem
            self.unread[error.reason] += not is_problem and isinstance(found, File) and error.reason != claude.SIDE_FILE
            self._spool.keep_first(before)
            self._spool.add(Skipped(error.where, error.reason, is_problem))
            if self.cause is None or _severity(error) > _severity(self.cause):
                self.cause = error
        else:
            self.formats |= reading.formats
            self.left_out += reading.left_out
            self.warnings += [f"{where}: {warning}" for warning, where in reading.warnings.items()]
        if isinstance(found, File):
            found.meter.vault.items[found.name] = range(before, len(self._spool))

    def _read(self, file: File, day_first: bool | None) -> ReadContext:
        before, start, clock = len(self._spool), file.start(_START_BYTES), TimeParser(self._zone, day_first)
        reading = ReadContext(
            file, start, files.encoding_of(file), clock, self._spool, self._scratch, file.name, self.channels
        )
        try:
            read_file(reading)
        finally:
            self._has_side_files |= not reading.formats.isdisjoint((chatgpt.FORMAT, claude.FORMAT))
        if reading.doubt_at:
            if (settled := clock.settled_order()) is None:
                raise NeedsAnswer(
                    "date_order", f"{reading.doubt_at}: Does {clock.doubt} have the day or the month first?"
                )
            if settled != bool(day_first):
                self._spool.keep_first(before)
                return self._read(file, settled)
        if not reading.understood and reading.first_problem:
            raise BadFile(reading.first_problem.where, reading.first_problem.reason)
        return reading


def _severity(error: BadFile) -> int:
    if isinstance(error, Unsupported):
        return 3
    return 2 if not isinstance(error, OtherFile) else int(error.reason == claude.MANIFEST)


def open_source(
    path: Path,
    *,
    name: str,
    zone: ZoneInfo,
    scratch: Path,
    day_first: bool | None = None,
    on_progress: Callable[[float], None] | None = None,
    only: Sequence[Path] = (),
) -> Source:
    """`name` is what the user called it. `zone` and `day_first` are for times that don't say. Raises Unreadable.

    With `only`, the folder is a vault, and just those of its files are read.
    """
    name = files.label(PurePosixPath(name.replace("\\", "/")).name) or "The import"
    meter = Meter(name, on_progress)
    meter.vault.marked += [""] if only else []
    scratch.mkdir(parents=True, exist_ok=True)
    spool = Spool(scratch)
    try:
        scan, is_alone = _Scan(spool, zone, day_first, scratch), False
        with closing(files.walk(path, name=name, meter=meter, scratch=scratch, only=only)) as found:
            for each in found:
                is_alone = isinstance(each, File) and each.is_alone
                scan.take(each)
        for chat in scan.channels.chats():
            spool.add(chat)
        if not scan.formats and meter.vault.marked and (meter.vault.items or only):  # a vault of attachments alone
            scan.formats.add("markdown")
        if not scan.formats:
            if scan.cause and (is_alone or _severity(scan.cause)):
                raise scan.cause
            raise meter.refusal("It holds nothing to import. Choose an export, documents, or JSON or CSV files.")
        meter.reach(1.0)
    except BaseException as error:
        with suppress(OSError):  # closing writes too
            spool.close()
        if isinstance(error, OSError) and disk.is_full_error(error):
            raise Unreadable(
                f"{name}: The disk is too full to read it. Free some space, and import it again."
            ) from error
        raise
    if meter.vault.is_one:
        scan.left_out -= scan.unread
    warnings = scan.warnings[: limits.WARNINGS]
    if more := len(scan.warnings) - len(warnings):
        warnings.append(f"{more:,} more warnings are not shown.")
    format = "mixed" if len(scan.formats) > 1 else min(scan.formats)
    is_vault = (
        meter.vault.is_one and "markdown" in scan.formats and scan.formats - converted.FORMATS <= {"markdown", "text"}
    )
    walk = partial(vault_files.walk, path, name, scratch, meter.vault, spool, only)
    return Source(spool, "vault" if is_vault else format, warnings, +scan.left_out, meter.vault, walk)
