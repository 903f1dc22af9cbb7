"""Tells whether a text that was written with a memory in view gives that memory away."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from django.db import connection

from memories.models import Conversation, Memory
from memories.text.terms import query_terms

_SHORT = 8  # terms; any one word of so short a memory may be the whole point of it
_SEVERAL = 3
_NAME_OR_NUMBER = re.compile(r"(?<=[\w,:] )[A-Z]\w+|\w*\d\w*")

_SAID_ELSEWHERE = """
    SELECT wanted FROM unnest(%(terms)s::text[]) AS wanted WHERE EXISTS (
        SELECT FROM memories_posting p JOIN memories_memory m ON m.id = p.memory_id
        WHERE p.workspace_id = %(workspace)s AND p.term = wanted COLLATE "C" AND m.id <> ALL(%(doomed)s)
        AND m.role IS DISTINCT FROM 'assistant'
    )
"""


@dataclass(frozen=True)
class _Wording:
    terms: frozenset[str]
    telling: frozenset[str]  # each of which would give it away alone

    @classmethod
    def of(cls, memory: Memory) -> Self:
        terms = frozenset(query_terms(memory.content))
        names = frozenset(query_terms(" ".join(_NAME_OR_NUMBER.findall(memory.content))))
        return cls(terms, terms if len(terms) <= _SHORT else names)


def _said_elsewhere(terms: set[str], workspace_id: int, doomed: Sequence[int]) -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(_SAID_ELSEWHERE, {"terms": sorted(terms), "workspace": workspace_id, "doomed": list(doomed)})
        return {term for (term,) in cursor.fetchall()}


def giving_away(memory: Memory, texts: Mapping[int, frozenset[str]], doomed: Sequence[int]) -> set[int]:
    """The keys of the texts, given as their terms, that repeat most of the memory, or words that only it had."""
    wording = _Wording.of(memory)
    shared = {key: common for key, terms in texts.items() if (common := terms & wording.terms)}
    found = {key for key, common in shared.items() if len(common) > max(len(wording.terms) / 2, 1)}
    if shared.keys() - found and memory.role != "assistant":  # whose own words are merely its style
        known = _said_elsewhere(set().union(*shared.values()), memory.workspace_id, doomed)
        own = {key: common - known for key, common in shared.items()}
        found |= {key for key, terms in own.items() if terms & wording.telling or len(terms) >= _SEVERAL}
    return found


def clear_titles(doomed: Sequence[int]) -> None:
    """A title is often made from a message. Without one, a conversation goes by its first remaining words."""
    messages = Memory.objects.filter(pk__in=doomed, conversation__title__gt="").select_related("conversation")
    cleared: set[int] = set()
    for message in messages.defer("metadata").iterator():
        conversation = message.conversation
        if conversation and conversation.pk not in cleared:
            cleared |= giving_away(message, {conversation.pk: frozenset(query_terms(conversation.title))}, doomed)
    Conversation.objects.filter(pk__in=cleared).update(title="")
