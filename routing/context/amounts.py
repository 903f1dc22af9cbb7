"""Chooses the amounts that a question asks about, and gives their total with its items and with what is unsure."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise

from inference.tokens import estimate_tokens
from memories.amounts import ledger, membership
from memories.amounts.entries import Entry
from memories.amounts.roles import Role
from memories.models import Memory
from memories.retrieval.candidates import occurrences
from memories.retrieval.pipeline import Hit
from nlp.amounts import MONEY, converted, family, is_measure, recurrence, unit_named
from nlp.dates import EARLIEST, LATEST, mentions, midnight
from nlp.terms import query_terms, stem, words
from routing import formatting, prompts
from routing.context import excerpts, totals
from routing.context.candidates import Candidates
from routing.context.totals import Span
from routing.context.types import Items
from routing.levels import recall
from routing.types import Context

# From these probabilities that it belongs, an amount is counted without remark; is counted; is named as left out.
_SURE, _LIKELY, _POSSIBLE = 0.7, 0.45, 0.15
_ITEM_TOKENS = 1100  # beyond this, items are cut down to a few words each
_MAX_PERIODS = 4
_NO_TOTAL = "so I have no total for it. The amounts shown are only the nearest, and may be for something else."
_ASKS_FOR_GOAL = frozenset(query_terms("budget goal target limit cap aim track allowance"))
_ASKS_FOR_INCOME = frozenset(query_terms("earn earnt income make sell win take receive"))
_ASKS_FOR_SPENDING = frozenset(query_terms("spend spending pay cost expenses bill"))
_ASKS_FOR_MONEY = _ASKS_FOR_SPENDING | frozenset(query_terms("money budget earn"))
# They say what to do with the amounts, and not which ones are meant.
_ARITHMETIC = (_ASKS_FOR_GOAL | _ASKS_FOR_MONEY).union(
    query_terms(
        "total altogether together overall sum add average far amount meet hit reach stay within inside daily weekly "
        "monthly day week month year log get take make go put left close still many much compare less vs versus"
    )
)


@dataclass(frozen=True)
class _Asked:
    spans: list[Span]  # several, if it compares them
    terms: Collection[str]
    unit: str  # a family of units
    subject: dict[str, str]  # its words, by term
    names_its_unit: bool  # other than money, as "how many steps" does. That says which amounts are meant

    def covers(self, moment: datetime) -> bool:
        return any(start <= moment < end for start, end in self.spans)


def tally(context: Context, candidates: Candidates) -> Items | None:
    """None if no amount was told in the period."""
    relevance, text = candidates.ranking.relevance, candidates.question.text
    # What others spent is not the user's, even where they share it.
    own = tuple(grant for grant in context.scope.grants if grant.owner_id == context.scope.user.pk)
    scope = replace(context.scope, grants=own) if own and not relevance.named_speakers else context.scope
    spans, nouns, named_unit = _spans(context, candidates), _nouns(text), _unit_named_in(text)
    span = min(start for start, _ in spans), max(end for _, end in spans)
    subject = _subject(candidates, named_unit, context.now)
    vector = recall.embed(context, " ".join(subject.values()) or text)
    related, speakers = relevance.pool.ids.tolist(), relevance.named_speakers or [""]
    entries, is_partial = ledger.read(scope, vector, span, related, speakers, nouns, context.now.tzinfo)

    unit = named_unit or _usual_unit(entries, subject, nouns)
    names_its_unit = unit != MONEY and (unit == named_unit or unit in nouns | subject.keys())
    subject = {term: word for term, word in subject.items() if unit_named(word) != unit}
    asked = _Asked(spans, set(query_terms(text)), unit, subject, names_its_unit)
    for entry in entries:
        if not asked.subject or entry.terms & asked.subject.keys():
            entry.amount = converted(entry.amount, unit)
    alike = [each for each in entries if family(each.amount.unit) in (unit, "")]
    goal = _goal(alike, asked, span, context.now)
    if goal and not _ASKS_FOR_GOAL.isdisjoint(asked.terms) and span == (EARLIEST, LATEST):
        span = totals.period_of(goal, context.now) or span
        if recurrence(goal.text) == "day":  # one day says little about a habit
            span = midnight(context.now.date() - timedelta(days=6), context.now.tzinfo), span[1]
        asked = replace(asked, spans=[span])
    alike = [each for each in alike if asked.covers(each.held_at) or asked.covers(each.memory.timestamp)]
    if not (alike or goal):
        return None

    on_subject = membership.probabilities(scope, vector, [*asked.subject], alike)
    real = _real(alike, asked, on_subject)
    belongs = {each: on_subject[each] * real[each] for each in alike}
    findings, items = _worked_out(context, asked, belongs, real, goal, recurrence(text))
    others = sorted(alike, key=lambda each: -on_subject[each] * (real[each] + 0.15 * (each.role != Role.NONE)))
    room = min(_ITEM_TOKENS, context.policy.context_tokens - sum(map(estimate_tokens, findings)))
    hits = _hits_within([*filter(None, [goal]), *items], room)
    given = {hit.memory.pk for hit in hits}
    return Items(hits, [hit for hit in _hits(others, _sentence) if hit.memory.pk not in given], findings, is_partial)


def _spans(context: Context, candidates: Candidates) -> list[Span]:
    question = candidates.question
    if (dates := context.filters) and (dates.date_from or dates.date_to):
        return [(dates.date_from or EARLIEST, dates.date_to or LATEST)]
    if question.period is None:
        return [(EARLIEST, LATEST)]
    named = list(dict.fromkeys(occurrences(each)[0] for each in mentions(question.text, context.now)))
    whole = occurrences(question.period)[0]
    # "From May to July" is one period, and "in May or in July" two.
    are_apart = whole in named and all(a[1] <= b[0] for a, b in pairwise(sorted(named)))
    return named[:_MAX_PERIODS] if are_apart else [whole]


def _nouns(question: str) -> set[str]:
    """What it may be counting."""
    return {unit_named(word) for word in words(question) if word.endswith("s") and stem(word) not in _ARITHMETIC}


def _unit_named_in(question: str) -> str:
    said = words(question)
    measures = [unit for unit in map(unit_named, said) if is_measure(unit)]
    is_money = not _ASKS_FOR_MONEY.isdisjoint(map(stem, said)) and not {"hours", "minutes", "calories"} & {*measures}
    return MONEY if is_money else next(iter(measures), "")


def _usual_unit(entries: Sequence[Entry], subject: Mapping[str, str], nouns: Collection[str]) -> str:
    """A noun that the question counts, or else the unit in which its subject was told."""
    told = [each for each in entries if each.role in (Role.DONE, Role.INCOME, Role.GOAL)]
    named = [each for each in told if each.terms & subject.keys()]
    counted = [each for each in told if each.amount.unit in subject.keys() | nouns and each.amount.unit]
    closest = sorted(told, key=lambda each: -each.match.closeness if each.match else 0)[:3]
    # A number that is logged with no unit is mostly a price.
    units = Counter(family(each.amount.unit) or MONEY for each in counted or named or closest)
    return units.most_common(1)[0][0] if units else MONEY


def _subject(candidates: Candidates, unit: str, now: datetime) -> dict[str, str]:
    question = candidates.question
    periods = " ".join(question.text[slice(*each.span)] for each in mentions(question.text, now))
    names = " ".join(candidates.ranking.relevance.named_speakers)
    meant = set(question.terms) - _ARITHMETIC - set(query_terms(f"{names} {periods}"))
    return {t: w for w in words(question.text) for t in query_terms(w) if t in meant and unit_named(w) != unit}


def _goal(entries: Sequence[Entry], asked: _Asked, span: Span, now: datetime) -> Entry | None:
    """The latest in that unit and time that names the subject, or else names no other."""
    goals = [each for each in entries if each.role == Role.GOAL and each.memory.timestamp < span[1]]
    goals = [e for e in goals if recurrence(e.text) or (totals.period_of(e, now) or span)[1] > span[0]]
    named = [each for each in goals if not each.terms.isdisjoint(asked.subject)]
    goals = [each for each in goals if family(each.amount.unit) == asked.unit]
    general = [each for each in goals if not each.terms or not (asked.subject or asked.unit == MONEY)]
    return next(reversed(named or general), None)


def _real(entries: Sequence[Entry], asked: _Asked, on_subject: Mapping[Entry, float]) -> dict[Entry, float]:
    """How likely each is to be what the user spent or did, or what they earned if that is asked."""
    earned, spent = (sum(on_subject[e] * e.roles[role] for e in entries) for role in (Role.INCOME, Role.DONE))
    asks_for_income = not _ASKS_FOR_INCOME.isdisjoint(asked.terms) and _ASKS_FOR_SPENDING.isdisjoint(asked.terms)
    # Who paid whom is often left unsaid, so the other direction counts for something.
    weights = {Role.DONE: 1.0, Role.REFUND: 1.0, Role.CORRECTION: 0.3, Role.RECURRING: 0.2, Role.OTHERS: 0.2}
    if asked.unit != MONEY:
        weights[Role.INCOME] = 1.0
    elif asks_for_income and earned > spent / 4:
        weights = {Role.INCOME: 1.0, Role.DONE: 0.3, Role.OTHERS: 0.3}
    found = {}
    for each in entries:
        # Without a unit, a number is hours or miles only if it names the subject.
        has_unit = each.amount.unit or asked.unit == MONEY or each.terms & asked.subject.keys()
        found[each] = sum(each.roles[role] * weight for role, weight in weights.items()) if has_unit else 0
    return found


def _worked_out(
    context: Context,
    asked: _Asked,
    belongs: Mapping[Entry, float],
    real: Mapping[Entry, float],
    goal: Entry | None,
    every: str,
) -> tuple[list[str], list[Entry]]:
    """The findings, and the entries that they rest on."""
    span = asked.spans[0]
    logged = [each for each in belongs if real[each] >= _LIKELY and asked.covers(each.held_at)]
    has_period = span[0] > EARLIEST
    named = [word for term, word in asked.subject.items() if any(term in each.terms for each in logged)]
    name = f"“{' '.join(named or asked.subject.values())}”"
    findings, label = [], f" for {name}" if asked.subject else ""
    if asked.subject and has_period and not named and totals.by_label(logged):
        findings, label, belongs = [f"No amount mentions {name}."], ", on any subject", real

    earlier = [each for each in belongs if belongs[each] >= _LIKELY and not asked.covers(each.held_at)]
    belongs = {each: share for each, share in belongs.items() if asked.covers(each.held_at)}
    counted = [each for each in belongs if belongs[each] >= _LIKELY]
    guessed = [each for each in counted if belongs[each] < _SURE]
    unsure = sorted((e for e in belongs if _POSSIBLE <= belongs[e] < _LIKELY), key=lambda each: -belongs[each])
    if not (counted or unsure):
        return [], []
    nearest = [*counted, *unsure[: totals.MAX_ADDENDS]]
    if asked.subject and not (findings or named or asked.names_its_unit or _any_names(asked, nearest, goal)):
        when = totals.when(context, span) if len(asked.spans) == 1 else " in those periods"
        return [f"No amount{when} mentions {name}, {_NO_TOTAL}"], nearest
    if counted and (guessed or unsure):
        findings.append("I am not sure which amounts belong, so check the total against the items.")
    periods = [[each for each in counted if start <= each.held_at < end] for start, end in asked.spans]
    for each, own in zip(asked.spans, periods, strict=True):
        what = f"{totals.when(context, each)}{label}"
        total = f"Total of {formatting.counted(len(own), 'amount')}{what}: {totals.with_working(own)}."
        findings.append(total if own else f"I found no amount{what} that I am sure of.")
    if len(periods) == 2 and all(periods):
        findings.append(totals.difference(*periods))
    elif counted and goal and (_ASKS_FOR_GOAL & {*asked.terms} or totals.period_of(goal, context.now) == span):
        findings.append(totals.against_goal(context, goal, counted, span))
    elif len(periods) == 1 and (every or len(counted) > totals.MAX_ADDENDS):
        findings.append(totals.by_time(context, counted, every))
    findings += totals.caveats(counted, guessed, unsure)
    if earlier and len(periods) == 1:
        told, whole = totals.total(earlier), totals.total([*counted, *earlier])
        findings.append(f"Not counted, as it happened before this period: {told}. With it, the total is {whole}.")

    rest = [each for each in logged if belongs[each] < _LIKELY]
    if not rest and asked.unit == MONEY and not named and (subtotals := totals.by_label(counted)):
        findings.append(f"Totals by subject: {subtotals}.")
    elif rest and has_period and len(periods) == 1 and (subtotals := totals.by_label(rest)):
        findings.append(f"Left out, as on other subjects: {subtotals}. The total of all is {totals.total(logged)}.")
    elif left_out := [each for each in rest if belongs[each] < _POSSIBLE]:
        findings.append(f"Left out, as I could not tie them to {name}: {formatting.counted(len(left_out), 'amount')}.")
    return [*filter(None, findings)], [*counted, *earlier, *unsure[: totals.MAX_ADDENDS]]


def _any_names(asked: _Asked, entries: Sequence[Entry], goal: Entry | None) -> bool:
    """Closeness in meaning is not enough for a total: petrol is as close to trains as it is to fuel."""
    said = (each.terms.union(query_terms(each.memory.content)) for each in (*entries, *filter(None, [goal])))
    return any(not terms.isdisjoint(asked.subject) for terms in said)


def _sentence(entry: Entry) -> tuple[int, int]:
    return (0, len(entry.memory.content)) if len(entry.memory.content) <= excerpts.SHORT else entry.clause


def _hits(entries: Iterable[Entry], extent: Callable[[Entry], tuple[int, int]]) -> list[Hit]:
    """Each message once, followed by those that correct it or may do so."""
    wanted: dict[Memory, list[tuple[int, int]]] = defaultdict(list)
    for entry in entries:
        for each in (entry, *entry.corrections):
            wanted[each.memory].append(extent(each))
        for memory in entry.doubts:
            wanted[memory].append((0, 2 * excerpts.SHORT))
    return [
        Hit(memory, memory.content[min(spans)[0] : max(end for _, end in spans)].strip())
        for memory, spans in wanted.items()
    ]


def _hits_within(entries: Sequence[Entry], tokens: int) -> list[Hit]:
    """As much of each message as lets them all fit, down to a few words."""
    for extent in (_sentence, lambda each: each.clause):
        if sum(map(prompts.cost, hits := _hits(entries, extent))) <= tokens:
            return hits
    return _hits(entries, lambda each: each.phrase)
