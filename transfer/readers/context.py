"""The context that a reader gets: one file, and the collectors for its items and warnings."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

from transfer.readers import drafts, files, limits
from transfer.readers.files import File
from transfer.readers.slack_channels import Channels
from transfer.readers.spool import Spool
from transfer.readers.times import TimeParser
from transfer.readers.types import BadRecord, Chat, Item, Note, Skipped

TIME_FIX = "Write it as 2024-03-10 or 2024-03-10 14:30."


@dataclass
class ReadContext:
    file: File
    start: bytes  # the file's first bytes, for format detection
    encoding: str | None  # None if it is not text
    clock: TimeParser
    spool: Spool
    scratch: Path
    where: str  # the record that is being read
    channels: Channels  # shared by all files of the import
    formats: set[str] = field(default_factory=set)
    warnings: dict[str, str] = field(default_factory=dict)  # each with the first place that it applies to
    left_out: Counter[str] = field(default_factory=Counter)  # records and parts of them, by the reason
    seen: set[str] = field(default_factory=set)
    understood: int = 0  # items that are not problems
    first_problem: Skipped | None = None
    doubt_at: str | None = None  # the place of the first ambiguous date

    @cached_property
    def head(self) -> str:
        """The start as text. Empty if it is not text."""
        return files.opening_text(self.start, self.encoding) if self.encoding else ""

    def text(self) -> Iterator[str]:
        assert self.encoding
        if not self.encoding.lower().startswith(files.UTF_8):
            self.warn(f"It was read as {self.encoding}. If the text looks wrong, save it as UTF-8.", self.file.name)
        return files.decode(self.file, self.encoding)

    def omit(self, reason: str, count: int = 1) -> None:
        """Counts what is left out on purpose, such as a part of a record."""
        if count:
            self.left_out[reason] += count

    def is_first(self, key: str) -> bool:
        """True the first time it is called with `key`."""
        is_new = key not in self.seen
        self.seen.add(key)
        return is_new

    def warn(self, warning: str, where: str | None = None) -> None:
        self.warnings.setdefault(warning, where or self.where)

    def add(self, item: Item) -> None:
        if isinstance(item, Chat) and not item.messages:
            item = Skipped(self.where, "It has no messages with text.", is_problem=False)
        if isinstance(item, Skipped) and not item.is_problem:
            self.omit(item.reason)
        if isinstance(item, Skipped) and item.is_problem:
            self.first_problem = self.first_problem or item
        else:
            self.understood += 1
        for each in (
            map(Note, drafts.split(item.draft)) if isinstance(item, Note) and item.file_text is None else [item]
        ):
            self.spool.add(each)
        if len(self.spool) > limits.ITEMS:
            raise self.file.meter.refusal(f"It holds more than {limits.ITEMS:,} items. Import it in parts.")

    def leave_out(self, reason: str) -> Skipped:
        return Skipped(self.where, reason, is_problem=False)

    @contextmanager
    def record(self, place: str) -> Iterator[None]:
        """Turns a BadRecord into a skipped item, so that reading continues."""
        self.where = f"{self.file.name}, {place}"
        try:
            yield
        except BadRecord as error:
            self.add(Skipped(self.where, str(error)))

    def strict_time(self, value: Any, zone: tzinfo | None = None) -> datetime | None:
        try:
            moment = self.clock.read(value, zone)
        except ValueError:
            raise BadRecord(f"Its time cannot be read. {TIME_FIX}") from None
        if self.clock.doubt and not self.doubt_at:
            self.doubt_at = self.where
        return moment

    def time(self, value: Any, zone: tzinfo | None = None) -> datetime | None:
        """Like `strict_time`, but an unreadable time is only a warning."""
        try:
            return self.strict_time(value, zone)
        except BadRecord:
            self.warn("A time that cannot be read was left out.")
            return None
