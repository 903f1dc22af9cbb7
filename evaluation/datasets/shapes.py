"""The one shape that every labelled set is read into."""

from dataclasses import dataclass
from datetime import datetime

from memories.writing import Draft


@dataclass(frozen=True)
class LabelledQuestion:
    text: str
    evidence: frozenset[str]  # external ids; empty if the history cannot answer it
    category: str


@dataclass(frozen=True)
class History:
    """One person's store, and questions about it."""

    name: str
    notes: list[Draft]
    conversations: list[list[Draft]]
    questions: list[LabelledQuestion]
    asked_at: datetime | None = None

    @property
    def drafts(self) -> list[Draft]:
        return [*self.notes, *(message for messages in self.conversations for message in messages)]

    @property
    def now(self) -> datetime:
        return self.asked_at or max(draft.timestamp for draft in self.drafts if draft.timestamp)


@dataclass(frozen=True)
class Dataset:
    name: str
    histories: list[History]
