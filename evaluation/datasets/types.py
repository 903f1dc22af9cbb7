"""The types that every labelled set is read into."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from memories.services import Draft

MAX_CONTENT, MAX_QUESTION, MAX_SPEAKER, MAX_ROLE = 1_000_000, 50_000, 100, 16


@dataclass(frozen=True)
class LabelledQuestion:
    text: str
    evidence: frozenset[str]  # external ids; empty if the history cannot answer it
    category: str
    answer: str = field(default="", compare=False, kw_only=True)  # for people to read; nothing is scored against it


@dataclass(frozen=True)
class History:
    """One person's store, and questions about it."""

    name: str
    notes: list[Draft]
    conversations: list[list[Draft]]
    questions: list[LabelledQuestion]
    asked_at: datetime | None = None
    warnings: list[str] = field(default_factory=list, compare=False)

    @property
    def drafts(self) -> list[Draft]:
        return [*self.notes, *(message for messages in self.conversations for message in messages)]

    @property
    def now(self) -> datetime:
        return self.asked_at or max(draft.timestamp for draft in self.drafts if draft.timestamp)

    @cached_property
    def digest(self) -> str:
        """A hash of the content, independent of the file's name, layout and encoding."""
        stored = [
            [(each.external_id, each.type, each.role, each.speaker, each.timestamp, each.content) for each in own]
            for own in (self.notes, *self.conversations)
        ]
        asked = [(each.text, sorted(each.evidence), each.category) for each in self.questions]
        return digest_of([stored, asked, self.asked_at])


@dataclass(frozen=True)
class Dataset:
    name: str
    histories: list[History]

    @property
    def digest(self) -> str:
        return digest_of([history.digest for history in self.histories])

    @property
    def warnings(self) -> list[str]:
        return [warning for history in self.histories for warning in history.warnings]


def digest_of(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()
