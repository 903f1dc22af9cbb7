"""Texts that are no memories, yet that forgetting a topic offers too: a page's lines and versions, a plan item."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from accounts.audience import Audience
from accounts.models import User
from core.ids import pk_of
from memories.deletion.plans import Plan
from memories.selectors import Filters, alternatives
from nlp.terms import query_terms


@dataclass(frozen=True)
class Record:
    public_id: str
    kind: str
    label: str  # what it is, for the user
    content: str
    timestamp: datetime
    workspace_id: int | None = None  # none for what is the user's alone
    page_id: int | None = None


@dataclass(frozen=True)
class Found:
    record_ids: Sequence[str]
    pages_in_part: Collection[int] = ()  # pages that need not go whole


@dataclass(frozen=True)
class Store:
    find: Callable[[Audience, Filters, Collection[int]], Found]  # it is told which memories are chosen
    load: Callable[[Audience, Sequence[str]], list[Record]]  # it passes over other stores' ids
    # By page, the terms that leave its text or history with these records, or with these whole pages.
    dropped: Callable[[Sequence[str], Sequence[int]], Mapping[int, set[str]]] = lambda *_: {}
    delete: Callable[[User | None, Plan], None] = lambda *_: None  # unless a witness does, by the plan's effects


stores: list[Store] = []


def register(store: Store) -> None:
    stores.append(store)


def load(audience: Audience, record_ids: Sequence[str]) -> list[Record]:
    return [record for store in stores for record in store.load(audience, record_ids)] if record_ids else []


def pks_of(prefix: str, record_ids: Collection[str]) -> list[int]:
    return [pk for each in record_ids if (pk := pk_of(prefix, each))]


def wordings(filters: Filters) -> list[set[str]]:
    """A text is about the topic if it has all the terms of one of these."""
    return [
        terms for topic in alternatives(filters.topic or "") if (terms := {*query_terms(f"{topic} {filters.q or ''}")})
    ]
