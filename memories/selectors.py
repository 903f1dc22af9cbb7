"""Reads by SQL alone. Each takes a Scope, and sees nothing outside it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.functions import Left
from django.http import Http404
from django.utils.text import Truncator

from accounts.access import Scope
from core.db import Ids, columns, fetch, fetch_ids, instance
from memories.branches import ROOT, Tree, shown_messages
from memories.ids import conversation_pk, memory_pk
from memories.metadata import metadata_matches
from memories.models import Conversation, Memory, MemoryType
from nlp.english import STOP_WORDS
from nlp.terms import query_terms, tag_term, words

LISTED_TYPES = (MemoryType.NOTE, MemoryType.PATTERN, MemoryType.PROCEDURE, MemoryType.MESSAGE)

_REGENERATED = Q(role="assistant", superseded_by__isnull=False)
_BY_IDS = f"""
    SELECT {columns(Memory, "m")} FROM unnest(%(ids)s::bigint[]) WITH ORDINALITY AS wanted (id, place),
    LATERAL (SELECT * FROM memories_memory WHERE id = wanted.id OFFSET 0) AS m
    WHERE workspace_id = ANY(%(workspaces)s::bigint[]) AND type = ANY(%(types)s::text[]) ORDER BY place
"""
_NEWEST = """
    SELECT array_send(array_agg(id ORDER BY timestamp DESC, id DESC)) FROM unnest(%(owners)s::bigint[]) AS owner,
    unnest(%(starts)s::timestamptz[], %(ends)s::timestamptz[]) AS period (since, until), LATERAL (
        SELECT id, timestamp FROM memories_memory WHERE owner_id = owner AND timestamp BETWEEN since AND until
        AND workspace_id = ANY(%(workspaces)s::bigint[]) AND type = ANY(%(types)s::text[]) AND indexed
        ORDER BY timestamp DESC, id DESC LIMIT %(most)s::bigint
    ) AS m
"""


@dataclass(frozen=True)
class Filters:
    type: str | None = None
    date_from: datetime | None = None
    date_to: datetime | None = None  # inclusive
    q: str | None = None  # the text holds every word
    topic: str | None = None  # text or tags hold every word that carries meaning, or it names the workspace
    metadata: Mapping[str, Any] | None = None  # see `metadata_matches`
    without: Collection[int] = ()  # memories that a search passes over
    external_id: str | None = None
    current: bool | None = None  # whether nothing supersedes it

    @property
    def needs_a_memory(self) -> bool:
        """Whether it asks for something that only a memory has, and a plan item or a page's history lacks."""
        return bool(self.metadata or self.external_id) or self.current is not None


def field_conditions(filters: Filters) -> Q:
    """All the filters but those on type and words, which each caller reads in its own way."""
    wanted = {
        "timestamp__gte": filters.date_from,
        "timestamp__lte": filters.date_to,
        "external_id": filters.external_id,
        "superseded_by__isnull": filters.current,
    }
    given = Q(**{lookup: value for lookup, value in wanted.items() if value is not None})
    return given & metadata_matches(filters.metadata or {})


def visible_memories(scope: Scope) -> QuerySet[Memory]:
    # The owner filter is redundant, but is the first column of the indexes.
    return Memory.objects.filter(owner_id__in=scope.owner_ids, workspace_id__in=scope.workspace_ids)


def visible_conversations(scope: Scope) -> QuerySet[Conversation]:
    return Conversation.objects.filter(owner_id__in=scope.owner_ids, workspace_id__in=scope.workspace_ids)


def get_memory(scope: Scope, public_id: str) -> Memory:
    found = listed_memories(scope, [memory_pk(public_id) or 0], MemoryType.values)
    if not found:
        raise Http404("There is no such memory.")
    return found[0]


def listed_memories(scope: Scope, pks: list[int], types: Sequence[str] = LISTED_TYPES) -> list[Memory]:
    """In the order given."""
    wanted = {"ids": np.array(pks), "workspaces": np.array(scope.workspace_ids), "types": [*map(str, types)]}
    return [instance(Memory, row) for row in fetch(_BY_IDS, wanted)]


def newest_ids(
    scope: Scope, types: Sequence[str], periods: Sequence[tuple[datetime, datetime]], most: int | None
) -> Ids:
    """Newest first. A period includes its end."""
    starts, ends = zip(*periods, strict=True)
    within = {"owners": np.array(scope.owner_ids), "workspaces": np.array(scope.workspace_ids), "most": most}
    return fetch_ids(_NEWEST, within | {"types": [*map(str, types)], "starts": [*starts], "ends": [*ends]})[:most]


def get_conversation(scope: Scope, public_id: str) -> Conversation:
    try:
        return visible_conversations(scope).get(pk=conversation_pk(public_id) or 0)
    except Conversation.DoesNotExist:
        raise Http404("There is no such conversation.") from None


def list_conversations(scope: Scope, external_id: str | None = None) -> QuerySet[Conversation]:
    conversations = visible_conversations(scope).filter(Q(external_id=external_id) if external_id else Q())
    counted = conversations.annotate(message_count=Count("messages"))
    return counted.filter(message_count__gt=0).order_by("-updated_at", "-pk")


def find_memories(scope: Scope, filters: Filters) -> QuerySet[Memory]:
    """Newest first."""
    conditions = [Q(type=filters.type) if filters.type else Q(type__in=LISTED_TYPES), Q(indexed=True)]
    conditions.append(field_conditions(filters))
    if filters.q:
        conditions.append(holds_every_word(scope, filters.q))
    if filters.topic:
        either = (_is_about(scope, topic) for topic in alternatives(filters.topic))
        conditions.append(Q(*either, _connector=Q.OR))
    return visible_memories(scope).filter(*conditions).order_by("-timestamp", "-pk")


def alternatives(topic: str) -> list[str]:
    return re.split(r"(?i)\s+or\s+", topic)


def _holds_terms(scope: Scope, spellings: list[list[str]]) -> Q:
    """Memories that hold, for each list, one of the terms in it."""
    one = "SELECT memory_id FROM memories_posting WHERE workspace_id = ANY(%s) AND term = ANY(%s)"
    parameters = [value for terms in spellings for value in (scope.workspace_ids, terms)]
    # ARRAY() makes PostgreSQL read the postings once and first, whatever its statistics say.
    query = f"SELECT unnest(ARRAY({' INTERSECT '.join([one] * len(spellings))}))"
    return Q(pk__in=RawSQL(query, parameters))


def holds_every_word(scope: Scope, text: str) -> Q:
    terms = query_terms(text)
    # Stop words are not indexed, so the text itself is read for those.
    unindexed = [word for word in words(text) if word in STOP_WORDS and re.search(rf"(?i)\b{word}\b", text)]
    if not terms and not unindexed:
        return Q(content__icontains=text)
    indexed = _holds_terms(scope, [[term] for term in terms]) if terms else Q()
    return Q(indexed, *(Q(content__iregex=rf"\m{word}\M") for word in set(unindexed)))


def _is_about(scope: Scope, topic: str) -> Q:
    terms = query_terms(topic)
    worded = (
        _holds_terms(scope, [[term, tag_term(term)] for term in terms]) if terms else holds_every_word(scope, topic)
    )
    namesake = scope.find(topic)
    return worded | Q(workspace_id=namesake.workspace_id) if namesake else worded


def other_halves_of_turns(scope: Scope, memories: list[Memory]) -> list[Memory]:
    """For each message, the other half of its turn: what a reply answered, or the reply to a question."""
    places = Q(pk__in=[])
    for memory in memories:
        if memory.position is not None:
            steps = {"assistant": [-1], "user": [1] if not memory.speaker else [-1, 1]}.get(memory.role or "", [-1, 1])
            places |= Q(conversation_id=memory.conversation_id, position__in=[memory.position + n for n in steps])
    return list(
        visible_memories(scope)
        .filter(places, indexed=True)
        .exclude(_REGENERATED)
        .exclude(pk__in=[each.pk for each in memories])
    )


def messages_beside(scope: Scope, memory: Memory, reach: int) -> tuple[list[Memory], list[Memory]]:
    """The messages just before and just after one, each in order."""
    if memory.conversation is None or memory.position is None:
        return [], []
    branch = Tree.of(memory.conversation).through(memory.position)
    transcript = visible_memories(scope).filter(branch.holds(), conversation=memory.conversation)
    before = transcript.filter(position__lt=memory.position).order_by("-position")[:reach]
    return list(before)[::-1], list(transcript.filter(position__gt=memory.position).order_by("position")[:reach])


def with_first_words(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    messages = Memory.objects.filter(conversation=OuterRef("pk")).order_by("position")
    return conversations.annotate(first_words=Subquery(messages.values(words=Left("content", 200))[:1]))


def title_of(conversation: Conversation) -> str:
    """Its title, or else its first words. Those are not stored, so that deleting the message deletes them."""
    if conversation.title:
        return conversation.title
    first = getattr(conversation, "first_words", None)
    if first is None or ROOT in conversation.forks.values():  # its first message has several versions
        first = shown_messages(conversation).values_list(Left("content", 200), flat=True).first()
    return as_title(first or "")


def as_title(words: str) -> str:
    return Truncator(" ".join(words.split())).chars(60) or "Untitled"
