"""The types that every labelled set is read into."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from memories.services import Draft
from nlp.passages import sentences, split_passages

MAX_CONTENT, MAX_QUESTION, MAX_SPEAKER, MAX_ROLE = 1_000_000, 50_000, 100, 16
GENERAL = "general"  # the category of questions that need no memory
_SHORTEST_SENTENCE = 40  # characters; a shorter one, such as "Good luck!", does not stand for a long text


@dataclass(frozen=True)
class Piece:
    """Words that an answer needs. A turn holds the piece if it holds any one of the texts."""

    memory: str  # an external id
    texts: tuple[str, ...]
    is_summed: bool = True  # the right total makes it needless; a goal is needed beside the total

    @classmethod
    def whole(cls, memory: str, text: str) -> "Piece":
        """All of a short text. Of a long one, any passage or sentence."""
        passages = [text[start:end] for start, end in split_passages(text)]
        parts = [each for each in sentences(text) if len(each) >= _SHORTEST_SENTENCE] if len(passages) > 1 else []
        return cls(memory, (*passages, *parts))


@dataclass(frozen=True)
class LabelledQuestion:
    text: str
    evidence: frozenset[str]  # external ids; empty if the history cannot answer it
    category: str
    answer: str = field(default="", compare=False, kw_only=True)  # only --chat --answers scores against it
    # The rest is for --chat.
    pieces: tuple[Piece, ...] = field(default=(), kw_only=True)  # if empty, the whole of each evidence
    outdated: frozenset[str] = field(default=frozenset(), kw_only=True)  # ids that mislead if quoted alone
    total: float | None = field(default=None, kw_only=True)
    continues: bool = field(default=False, kw_only=True)  # asked in the last conversation, and not in a new one

    @property
    def is_general(self) -> bool:
        return not self.evidence and self.category == GENERAL

    @property
    def is_unanswerable(self) -> bool:
        return not (self.evidence or self.is_general)


@dataclass(frozen=True)
class History:
    """One person's store, and questions about it."""

    name: str
    notes: list[Draft]
    conversations: list[list[Draft]]
    questions: list[LabelledQuestion]
    asked_at: datetime | None = None
    warnings: list[str] = field(default_factory=list, compare=False)
    chat_only: list[LabelledQuestion] = field(default_factory=list)  # neither scored for retrieval nor fitted on

    @cached_property
    def chat_questions(self) -> list[LabelledQuestion]:
        """All of them, each with its pieces."""
        texts = {draft.external_id: draft.content for draft in self.drafts}
        return [
            replace(each, pieces=each.pieces or tuple(Piece.whole(name, texts[name]) for name in sorted(each.evidence)))
            for each in (*self.questions, *self.chat_only)
        ]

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
