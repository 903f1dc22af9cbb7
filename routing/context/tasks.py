"""Gathers what is left to do or to buy, of the things that the user mentioned."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from memories.models import Statement
from memories.profile.lists import RunningList, is_only_orders, lists_of, lists_with_changes
from memories.retrieval import statements
from memories.retrieval.pipeline import Hit
from memories.selectors import visible_memories
from nlp.dates import LATEST
from nlp.list_orders import SHOPPING, TO_DO, head_term
from nlp.terms import query_terms
from routing import formatting
from routing.context import excerpts
from routing.context.candidates import Candidates
from routing.context.types import Items, Material
from routing.types import Context

_RECENT, _MAX_TASKS = timedelta(days=60), 60
_MAX_ITEMS = 40  # of one list
_ANY_LIST = frozenset(query_terms("list left outstanding remaining"))
_SHOPS = frozenset(query_terms("shop supermarket groceries"))
_BUYING = re.compile(r"(?i)\b(?:buy\w*|get|need\w*|pick\w*|grab|order|\w*stores?|\w*market|grocer\w+|out of|low on)\b")


def open_tasks(context: Context, candidates: Candidates) -> Items:
    """The running lists that the question is about. A model also gets the latest remarks on tasks."""
    lists = _meant(lists_of(context.scope, context.now), candidates.question.text)
    return replace(_items_of(lists), others=_latest_remarks(context, candidates))


def _items_of(lists: Sequence[RunningList]) -> Items:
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
    return Items(hits, (), findings, is_partial)


def with_current_lists(context: Context, candidates: Candidates, found: Material, *, is_a_request: bool) -> Material:
    """Search finds one order to a list and misses the next, so the list as it stands takes the place of its orders."""
    question = candidates.question
    orders = {hit.memory for hit in (*found.hits, *found.quotable) if is_only_orders(hit.memory)}
    goes_shopping = is_a_request and not _SHOPS.isdisjoint(question.terms) and _BUYING.search(question.text)
    if not (orders or goes_shopping):
        return found
    lists, changes = lists_with_changes(context.scope, context.now)
    changed = {each: {change.name for change in changes.get(each.pk, ())} - {TO_DO} for each in orders}
    matched = (hit.memory for hit in (found.hits if is_a_request else found.quotable))
    bearing = (each for each in matched if not set(question.terms).isdisjoint(query_terms(each.content)))
    names = {name for each in bearing for name in changed.get(each, ())}
    meant = [each for each in lists if each.name in names or (goes_shopping and each.name == SHOPPING)]
    current, emptied = _items_of(meant), sorted(names - {each.name for each in lists})
    findings = [*current.findings, *(f"Nothing is left on the {formatting.one_line(name)} list." for name in emptied)]

    def as_it_stands(hits: Sequence[Hit]) -> list[Hit]:
        known, kept = {hit.memory for hit in hits}, []
        for hit in [*(each for each in current.hits if each.memory not in known), *hits]:
            left = [item.text for each in lists for item in each.items if item.memory == hit.memory]
            added = [each for each in changes.get(hit.memory.pk, ()) if each.added and each.name != TO_DO]
            is_stale = len(left) < len(added) and is_only_orders(hit.memory)
            if not is_stale or question.asks_past or question.asks_earlier:
                kept.append(hit)
            elif left:
                kept.append(replace(hit, excerpt=" … ".join(left)))
        return kept

    return replace(
        found,
        hits=as_it_stands(found.hits),
        quotable=as_it_stands(found.quotable),
        findings=list(dict.fromkeys([*found.findings, *findings])),
        is_partial=found.is_partial or current.is_partial,
    )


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
