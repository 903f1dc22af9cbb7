"""Gathers what is left to do or to buy, of the things that the user mentioned."""

import re
from collections import defaultdict
from datetime import timedelta

from memories.models import Statement
from memories.profile.lists import RunningList, lists_of
from memories.retrieval import statements
from memories.retrieval.pipeline import Hit
from memories.selectors import visible_memories
from nlp.dates import LATEST
from nlp.list_orders import SHOPPING, TO_DO, head_term
from nlp.terms import query_terms
from routing import formatting
from routing.context import excerpts
from routing.context.candidates import Candidates
from routing.context.types import Items
from routing.types import Context

_RECENT, _MAX_TASKS = timedelta(days=60), 60
_MAX_ITEMS = 40  # of one list
_ANY_LIST = frozenset(query_terms("list left outstanding remaining"))
_BUYING = re.compile(r"(?i)\b(?:buy\w*|get|need\w*|pick\w*|grab|order|\w*stores?|\w*market|grocer\w+|out of|low on)\b")


def open_tasks(context: Context, candidates: Candidates) -> Items:
    """The running lists that the question is about. A model also gets the latest remarks on tasks."""
    lists = _meant(lists_of(context.scope, context.now), candidates.question.text)
    findings, listed = [], defaultdict(list)
    for each in lists:
        items = each.items[-_MAX_ITEMS:]
        names = "; ".join(formatting.one_line(item.text) for item in items)
        findings.append(f"On the {formatting.one_line(each.name)} list, and not known to be done: {names}.")
        for item in items:
            listed[item.memory].append(item)
    hits = [
        Hit(memory, memory.content[min(item.start for item in own) : max(item.end for item in own)])
        if memory.length > excerpts.SHORT
        else Hit(memory, memory.content.strip())
        for memory, own in listed.items()
    ]
    is_partial = any(len(each.items) > _MAX_ITEMS for each in lists)
    return Items(hits, _latest_remarks(context, candidates), findings, is_partial)


def _meant(lists: list[RunningList], question: str) -> list[RunningList]:
    """Those that it names. Otherwise the to-dos, and any other list that it hints at."""
    asked = set(query_terms(question))
    if named := [each for each in lists if not asked.isdisjoint(query_terms(each.name))]:
        return named
    return [
        each
        for each in lists
        if each.name == TO_DO
        or not asked.isdisjoint(_ANY_LIST)
        or (each.name == SHOPPING and _BUYING.search(question))
        or any(head_term(item.text) in asked for item in each.items)
    ]


def _latest_remarks(context: Context, candidates: Candidates) -> list[Hit]:
    span, vector = (context.now - _RECENT, LATEST), candidates.ranking.relevance.pool.vector
    by_memory: dict[int, list[statements.Match]] = defaultdict(list)
    for match in statements.newest(context.scope, vector, span, _MAX_TASKS, [Statement.Kind.TASK]):
        by_memory[match.memory_id] += [] if match.is_outdated else [match]
    memories = visible_memories(context.scope).in_bulk(by_memory)
    return [
        Hit(memories[pk], excerpts.excerpt(memories[pk], own))
        for pk, own in by_memory.items()
        if own and pk in memories
    ]
