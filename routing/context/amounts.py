"""Gathers the amounts that a question asks about, and adds them up in SQL.

Neither an encoder nor a cross-encoder can tell whether a latte is "coffee" or a taxi is "food", so no total rests on
their guess. One total is of the amounts that mention the subject, another of all in that unit, and each says which.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from django.db.models import Sum

from memories.models import Memory, Statement
from memories.retrieval import statements
from memories.retrieval.candidates import occurrences
from memories.retrieval.pipeline import Hit
from memories.retrieval.statements import Match
from memories.selectors import visible_memories
from nlp.amounts import MONEY, is_money, unit_named
from nlp.dates import EARLIEST, LATEST
from nlp.terms import query_terms, stem, words
from routing import formatting
from routing.context import excerpts
from routing.context.candidates import Candidates
from routing.context.types import Items
from routing.types import Context

MAX_AMOUNTS = 2000  # the newest are read
_MAX_GOALS, _MAX_ADDENDS = 3, 15
_CLOSE = 2.0  # in standard deviations
# They say what to do with the amounts, and not which ones are meant.
_ARITHMETIC = frozenset(
    query_terms(
        "total altogether overall sum add average far spend spending pay cost money expenses amount budget goal target "
        "limit cap meet hit reach stay within inside track daily weekly monthly day week month year log get take go put"
    )
)
_ASKS_FOR_MONEY = frozenset(query_terms("spend spending pay cost money expenses budget earn"))


def _family(unit: str) -> str:
    return MONEY if is_money(unit) else unit


def _written(value: Decimal, unit: str) -> str:
    number = f"{value:,.2f}" if is_money(unit) else f"{value:,.2f}".rstrip("0").removesuffix(".")
    return f"{unit}{number}" if is_money(unit) and unit != MONEY else f"{number} {unit.replace(MONEY, '')}".strip()


def _total(items: Sequence[Match]) -> str:
    """Currencies are never added to each other. Amounts with no unit take the unit of the rest, if there is one."""
    rows = Statement.objects.filter(pk__in=[each.id for each in items]).values_list("unit").annotate(Sum("amount"))
    totals = dict(rows.order_by("unit"))
    if len(named := [unit for unit in totals if unit not in ("", MONEY)]) <= 1:
        unit, total = named[0] if named else max(totals, default=""), sum(totals.values(), Decimal())
        addends = " + ".join(_written(each.amount or Decimal(), "") for each in items)
        working = f"{addends}; " if 1 < len(items) <= _MAX_ADDENDS else ""
        return f"{_written(total, unit)} ({working}on average {_written(total / len(items), unit)})"
    return " and ".join(_written(total, unit) for unit, total in totals.items())


def _mentions(match: Match, memory: Memory, alone: bool) -> set[str]:
    """With one amount in a message, the subject may stand in any of its sentences."""
    text = memory.content if alone and memory.length <= excerpts.SHORT else memory.content[match.start : match.end]
    return set(query_terms(f"{text} {match.other_words}"))


def _unit_asked_for(candidates: Candidates, amounts: Sequence[Match]) -> str:
    said, known = words(candidates.question.text), {_family(each.unit) for each in amounts}
    if not _ASKS_FOR_MONEY.isdisjoint(map(stem, said)) and not known & {"hours", "minutes"} & {*map(unit_named, said)}:
        return MONEY
    if named := next((unit for unit in map(_family, map(unit_named, said)) if unit in known), None):
        return named
    nearest = sorted((each for each in amounts if each.unit), key=lambda each: -each.closeness)[:5]
    return Counter(_family(each.unit) for each in nearest).most_common(1)[0][0] if nearest else ""


def _hits(matches: Sequence[Match], memories: Mapping[int, Memory]) -> list[Hit]:
    by_memory = defaultdict(list)
    for match in matches:
        by_memory[match.memory_id].append(match)
    return [Hit(memories[pk], excerpts.excerpt(memories[pk], own)) for pk, own in by_memory.items()]


def tally(context: Context, candidates: Candidates) -> Items | None:
    """None if no amount was told in the period."""
    question, relevance = candidates.question, candidates.ranking.relevance
    span = occurrences(question.period)[0] if question.period else (EARLIEST, LATEST)
    if dates := context.filters:
        span = dates.date_from or EARLIEST, dates.date_to or LATEST
    # What others spent is not the user's, even where they share it.
    own = tuple(grant for grant in context.scope.grants if grant.owner_id == context.scope.user.pk)
    speakers = relevance.named_speakers or [""]
    scope = replace(context.scope, grants=own) if own and not relevance.named_speakers else context.scope
    found = statements.newest(scope, relevance.pool.vector, span, MAX_AMOUNTS, [Statement.Kind.AMOUNT], True)
    is_partial, memories = (
        len(found) == MAX_AMOUNTS,
        visible_memories(scope).in_bulk({each.memory_id for each in found}),
    )
    said = {pk for pk, memory in memories.items() if (memory.speaker or "") in speakers}
    found = [each for each in found if each.memory_id in said]
    amounts = [each for each in found if each.amount is not None and not each.is_outdated and each.topic != "goal"]
    unit = _unit_asked_for(candidates, [each for each in amounts if each.kind == Statement.Kind.AMOUNT])
    alike = [each for each in reversed(amounts) if _family(each.unit) in (unit, "")]
    if not alike:
        return None

    names = set(query_terms(" ".join(speakers)))
    named = {term: word for word in words(question.text) for term in query_terms(word) if unit_named(word) != unit}
    subject = set(question.terms) & named.keys() - _ARITHMETIC - names
    per_memory = Counter(each.memory_id for each in alike)
    held = {
        each: subject & _mentions(each, memories[each.memory_id], per_memory[each.memory_id] == 1) for each in alike
    }
    logged = [each for each in alike if each.kind == Statement.Kind.AMOUNT and (each.unit or held[each])]
    # Of several words, the one that the most amounts mention is taken for the subject.
    common = Counter(term for each in logged for term in sorted(held[each])).most_common(1)
    counted = [each for each in logged if not common or common[0][0] in held[each]]
    last = formatting.day(context, min(span[1] - timedelta(seconds=1), context.now))
    when = f" from {formatting.day(context, span[0])} to {last}"
    when = when if span[0] > EARLIEST else f" up to {last}" if span[1] < LATEST else ""
    findings = []
    if common:
        number = formatting.counted(len(counted), "amount")
        findings.append(f"Total of the {number}{when} that mention “{named[common[0][0]]}”: {_total(counted)}.")
    if logged and (when or not subject) and not (common and len(logged) == len(counted)):
        number, about = formatting.counted(len(logged), "amount"), ", on any subject" if subject else ""
        findings.append(f"Total of all {number}{when}{about}: {_total(logged)}.")
    counted = counted if findings else []

    rest = [each for each in found if each not in counted and each.topic != "goal"]
    rest = [each for each in rest if held.get(each) or each.closeness >= _CLOSE or each in held or each.amount is None]
    rest.sort(key=lambda each: (not held.get(each), each not in held, -each.closeness))
    goals = [each for own in candidates.statements.values() for each in own if each.topic == "goal"]
    goals = sorted((each for each in goals if each.closeness >= _CLOSE), key=lambda each: -each.closeness)[:_MAX_GOALS]
    memories |= visible_memories(context.scope).in_bulk({each.memory_id for each in goals} - memories.keys())
    items = _hits([*(each for each in goals if each.memory_id in memories), *counted], memories)
    return Items(items, _hits(rest, memories), findings, is_partial)
