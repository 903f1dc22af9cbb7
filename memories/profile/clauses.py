"""The stretches of text that the profile page is made of, and the notes that its forms write."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.db.models import Q, QuerySet

from accounts.access import Scope
from memories.models import Memory, MemoryType, Statement
from memories.statements.exclusions import IS_EXCLUDED
from memories.statements.selectors import visible_statements
from memories.statements.tagger import CORE
from nlp.clauses import is_request

NOTE_KEY = "profile"  # in a note's metadata
CODING_KEY = "coding_session"  # in the metadata of what was said to a coding agent, which is about a project
ENDED = "No longer true: "
_MAX_NOTE_CHARS = 1000  # in a longer note, "I" may be anyone
IS_SAID = Q(memory__type=MemoryType.MESSAGE) | Q(memory__length__lte=_MAX_NOTE_CHARS)


class Note(StrEnum):
    """What a note that was written on the profile page is about. Its text alone says the rest."""

    PERSON = "person"
    LIST = "list"
    ENDED = "ended"


@dataclass(frozen=True)
class Clause:
    memory: Memory
    start: int
    end: int
    since: datetime
    kind: str = ""
    topic: str = ""
    subject: str = ""

    @property
    def id(self) -> str:
        return f"{self.memory.public_id}-{self.start}-{self.end}"

    @property
    def text(self) -> str:
        return self.memory.content[self.start : self.end]

    @property
    def is_whole(self) -> bool:
        return self.text.strip() == self.memory.content.strip()


def clause_of(statement: Statement) -> Clause:
    tags = (statement.kind, statement.topic, statement.subject)
    return Clause(statement.memory, statement.start, statement.end, statement.held_at, *tags)


def only_asks(statement: Statement) -> bool:
    """A request may hint at a taste, which helps search, but it is no fact to list."""
    is_minor = statement.kind != Statement.Kind.RELATION and (statement.kind, statement.topic) not in CORE
    return is_minor and is_request(statement.text)


def newest_first(clauses: Iterable[Clause]) -> list[Clause]:
    return sorted(clauses, key=lambda each: (each.memory.timestamp, each.memory.pk, -each.start), reverse=True)


def own_workspace_ids(scope: Scope) -> list[int]:
    return [grant.workspace_id for grant in scope.grants if grant.owner_id == scope.user.pk]


def own_statements(scope: Scope) -> QuerySet[Statement]:
    """Those of `told_statements` that are current."""
    return told_statements(scope).filter(replaced_by=None)


def told_statements(scope: Scope) -> QuerySet[Statement]:
    """What the user told and has not taken out of the profile. Newest first."""
    private = [grant.workspace_id for grant in scope.grants if not grant.is_shared]
    # Only an anchor is known to be the owner's words. In a shared workspace, another memory may be a guest's.
    is_own = Q(memory__anchor=True) | Q(IS_SAID, workspace__in=private, memory__speaker=None, memory__unpinned=False)
    statements = visible_statements(scope).filter(workspace__in=own_workspace_ids(scope))
    return statements.filter(is_own, ~IS_EXCLUDED).order_by("-held_at", "-pk")


def notes_of(scope: Scope, about: Note) -> QuerySet[Memory]:
    """Newest first, without the texts that an edit replaced."""
    notes = Memory.objects.filter(owner=scope.user, workspace__in=own_workspace_ids(scope), type=MemoryType.NOTE)
    return notes.filter(metadata__contains={NOTE_KEY: about.value}, superseded_by=None).order_by("-timestamp", "-pk")
