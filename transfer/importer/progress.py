"""Records an import's progress, in the same transaction as the rows that it stored."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from django.db import transaction

from core.cleaning import clean_text
from core.redis import channel_layer
from memories.indexing import pending
from memories.indexing.entries import Entries
from memories.indexing.statistics import Statistics
from memories.models import Memory, MemoryType
from transfer.models import FIRST_PASS_STATUSES, Import, Status

MAX_WARNINGS = 100
_SECONDS_BETWEEN_REPORTS = 0.5
_COUNTED_AS = {MemoryType.MESSAGE.value: "messages", MemoryType.PAGE.value: "pages", MemoryType.SUMMARY.value: ""}


class Cancelled(Exception):
    pass


def topic_of(job: Import) -> str:
    return f"import.{job.pk}"


def announce(job: Import) -> None:
    """Notify the websockets that watch this import, on any server."""
    transaction.on_commit(lambda: channel_layer.publish(topic_of(job)))


class Outcome(Enum):
    """What an import did with a vault's file."""

    NEW = auto()
    UNCHANGED = auto()
    CHANGED = auto()
    REPLACED_EDIT = auto()  # the text that was edited here is in the history
    KEPT_EDIT = auto()  # the file's text is in the history
    FORGOTTEN_TEXT = auto()
    FORGOTTEN_PAGE = auto()

    @property
    def writes(self) -> bool:
        return self in (Outcome.NEW, Outcome.CHANGED, Outcome.REPLACED_EDIT, Outcome.KEPT_EDIT)


@dataclass(frozen=True)
class PageResult:
    outcome: Outcome
    memory: Memory | None = None
    is_trimmed: bool = False  # of sentences that were forgotten


@dataclass
class Tally:
    """What one transaction did."""

    counts: Counter[str] = field(default_factory=Counter)  # by the names of Import's fields
    written: list[Entries] = field(default_factory=list)
    statements: set[int] = field(default_factory=set)  # written memories that may be first-hand statements
    warnings: list[str] = field(default_factory=list)
    pages: dict[str, PageResult] = field(default_factory=dict)  # by the name of the file
    files: dict[str, Outcome | str] = field(default_factory=dict)  # attachments by path; a text says why it failed


class Progress:
    """Each method raises Cancelled if the import was cancelled."""

    def __init__(
        self,
        job: Import,
        on_change: Callable[[Import], None] | None = None,
        on_record: Callable[[Tally], None] | None = None,
    ) -> None:
        self.job, self._on_change, self._on_record = job, on_change, on_record
        self._statistics, self._unnoted = Statistics(), 0
        self._began = self._reported = time.monotonic()
        self._began_at = 0.0

    def begin(self, status: Status, at: float = 0, **fields: Any) -> None:
        self._began, self._began_at = time.monotonic(), at
        self.save(status=status, progress=at, seconds_left=None, **fields)

    def report(self, fraction: float) -> None:
        if time.monotonic() - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self.save(**self._pace(fraction))

    def record(self, tally: Tally, fraction: float, *, position: int = 0) -> None:
        """Call inside the transaction that wrote the rows."""
        counts = tally.counts + Counter(_COUNTED_AS.get(each.memory.type, "notes") for each in tally.written)
        counts["passages"] = sum(len(each.spans) for each in tally.written)
        totals = {name: getattr(self.job, name) + count for name, count in counts.items() if name}
        warnings = list(dict.fromkeys([*self.job.warnings, *map(clean_text, tally.warnings)]))[:MAX_WARNINGS]
        own = {each.memory.pk for each in tally.written if each.memory.owner_id == self.job.user_id} & tally.statements
        pending.add_vectors(tally.written, source=self.job.pk, changes_among=tally.statements, anchors_among=own)
        self.save(**totals, **self._pace(fraction), position=position, warnings=warnings, attempts=0)
        self._unnoted += len(tally.written)
        if self._on_record:
            self._on_record(tally)

    def committed(self) -> None:
        if self._unnoted and self.job.is_upload:  # a command does the second pass itself
            pending.request_worker()
        self._statistics.note(self._unnoted)
        self._unnoted = 0

    def save(self, **fields: Any) -> None:
        if not Import.objects.filter(pk=self.job.pk, status__in=FIRST_PASS_STATUSES).update(**fields):
            raise Cancelled
        for name, value in fields.items():
            setattr(self.job, name, value)
        self._reported = time.monotonic()
        announce(self.job)
        if self._on_change:
            self._on_change(self.job)

    def _pace(self, fraction: float) -> dict[str, Any]:
        fraction, spent = min(fraction, 1), time.monotonic() - self._began
        gained = fraction - self._began_at
        return {"progress": fraction, "seconds_left": spent / gained * (1 - fraction) if gained > 0 else None}
