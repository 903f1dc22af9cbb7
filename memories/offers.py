"""Forgetting in two steps: show what would go, then delete just that on the user's word."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.http import Http404
from django.utils import timezone

from accounts.access import Scope
from memories import forgetting, pages
from memories.models import Memory, MemoryType, Offer
from memories.quoting import among
from memories.retrieval import pipeline
from memories.retrieval.confidence import SHORTLIST
from memories.retrieval.question import read_question
from memories.selectors import Filters, find_memories, visible_memories
from memories.text.terms import query_terms

LIFETIME = timedelta(minutes=30)
_LIKELY = 0.5  # the chance from which a memory that lacks the words is taken to be the one meant


@dataclass(frozen=True)
class Preview:
    """What forgetting would take. Only the first few are loaded, and only those that the user may read."""

    count: int
    memories: list[Memory]
    derived_count: int
    derived: list[Memory]
    token: str
    version_count: int = 0


def writable(scope: Scope) -> Scope:
    return replace(scope, grants=tuple(grant for grant in scope.grants if grant.can_write))


def choose(scope: Scope, filters: Filters, subject: str = "") -> list[int]:
    """The memories that match, newest first, with those that are only in a transcript."""
    scope = writable(scope)
    if not subject:
        return _matching(scope, filters)
    return _matching(scope, replace(filters, topic=_topic(scope, subject))) or _meant(scope, filters, subject)


def choose_versions(scope: Scope, filters: Filters, subject: str, chosen: Sequence[int]) -> list[int]:
    """The earlier versions that match, of pages that were not `chosen` whole."""
    if filters.type not in (None, MemoryType.PAGE):
        return []
    about = replace(filters, topic=_topic(scope, subject)) if subject else filters
    return [pk for history in pages.histories for pk in history.about(writable(scope), about, chosen)]


def _topic(scope: Scope, subject: str) -> str:
    # "What I said about the loan" is about the loan.
    read = read_question(subject, timezone.now().astimezone(scope.user.zone))
    words = [word for word in subject.split() if {*query_terms(word)} & {*read.terms}]
    return subject if read.period or " or " in subject or not words else " ".join(words)


def _matching(scope: Scope, filters: Filters) -> list[int]:
    kinds = [filters.type] if filters.type else MemoryType.values
    found = [
        pk for kind in kinds for pk in find_memories(scope, replace(filters, type=kind)).values_list("timestamp", "pk")
    ]
    if MemoryType.MESSAGE in kinds:
        period = {"timestamp__gte": filters.date_from, "timestamp__lte": filters.date_to}
        unindexed = visible_memories(scope).filter(Q(indexed=False), **{k: v for k, v in period.items() if v})
        topics = re.split(r"(?i)\s+or\s+", filters.topic or "")
        found += [
            (timestamp, pk)
            for timestamp, pk, content in unindexed.values_list("timestamp", "pk", "content").iterator()
            if _holds(content, filters.q or "") and any(_holds(content, topic) for topic in topics)
        ]
    return [pk for _, pk in sorted(found, reverse=True)]


def _holds(content: str, words: str) -> bool:
    terms = set(query_terms(words))
    return terms <= set(query_terms(content)) if terms else words.lower() in content.lower()


def _meant(scope: Scope, filters: Filters, subject: str) -> list[int]:
    """For a subject in other words than the memory's."""
    result = pipeline.search(scope, pipeline.Search(subject, SHORTLIST, "thorough"))
    if result.confidence.overall < _LIKELY:
        return []
    best = [hit.memory.pk for hit in result.hits if (hit.score or 0) >= (result.hits[0].score or 0) / 3]
    return list(find_memories(scope, filters).filter(pk__in=best).values_list("pk", flat=True))


def make_offer(*, scope: Scope, memory_ids: Sequence[int], versions: Sequence[int] = ()) -> Offer:
    Offer.objects.filter(created_at__lt=timezone.now() - LIFETIME).delete()
    token = secrets.token_urlsafe(24)
    return Offer.objects.create(user=scope.user, token=token, memories=list(memory_ids), versions=list(versions))


def forget_versions(*, scope: Scope, versions: Sequence[int]) -> None:
    for history in pages.histories if versions else ():
        history.forget(scope, versions)


@transaction.atomic
def accept_offer(*, scope: Scope, token: str, also: Sequence[int] = ()) -> list[int]:
    """Returns the ids of all that went. `also` is for the request to forget, which names what it was about."""
    fresh = Offer.objects.filter(user=scope.user, token=token, created_at__gte=timezone.now() - LIFETIME)
    offer = fresh.select_for_update().first()
    if offer is None:
        raise Http404("This token is unknown, used or expired. Ask again what would be forgotten.")
    offer.delete()
    forget_versions(scope=scope, versions=offer.versions)
    chosen = visible_memories(scope).filter(pk__in=among([*offer.memories, *also]))
    return forgetting.forget_all(scope=scope, memories=chosen)


def first_of(scope: Scope, memory_ids: Sequence[int], most: int) -> list[Memory]:
    found = visible_memories(scope).in_bulk(memory_ids[:most])
    return [found[pk] for pk in memory_ids[:most] if pk in found]


def preview(*, scope: Scope, memory_ids: Sequence[int], most: int, versions: Sequence[int] = ()) -> Preview:
    derived = sorted(set(forgetting.all_that_goes_with(memory_ids)) - set(memory_ids), reverse=True)
    token = make_offer(scope=scope, memory_ids=memory_ids, versions=versions).token
    named, following = first_of(scope, memory_ids, most), first_of(scope, derived, most)
    return Preview(len(memory_ids), named, len(derived), following, token, len(versions))
