"""Records are texts other than memories that can be forgotten by topic: page lines and versions, plan items."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from core.ids import pk_of
from memories.selectors import Filters, alternatives
from nlp.terms import query_terms


@dataclass(frozen=True)
class Record:
    public_id: str
    kind: str
    label: str  # what it is, for the user
    content: str
    timestamp: datetime
    workspace_id: int | None = None  # None if it belongs to a user, not a workspace
    page_id: int | None = None


@dataclass(frozen=True)
class Found:
    record_ids: Sequence[str]
    pages_in_part: Collection[int] = ()  # pages of which only some lines match


def pks_of(prefix: str, record_ids: Collection[str]) -> list[int]:
    return [pk for each in record_ids if (pk := pk_of(prefix, each))]


def wordings(filters: Filters) -> list[set[str]]:
    """Sets of terms. A text matches the topic if it has every term of one set."""
    return [
        terms for topic in alternatives(filters.topic or "") if (terms := {*query_terms(f"{topic} {filters.q or ''}")})
    ]
