"""Adds up the amounts that a question asks about, and compares the total with a goal.

Neither an encoder nor a cross-encoder can tell whether a latte is "coffee" or a taxi is "food", so no total rests on
their guess. A total is of the amounts that mention the subject, and the findings say what else may belong.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from memories.models import Memory, Statement
from memories.retrieval import ledger, statements
from memories.retrieval.candidates import occurrences
from memories.retrieval.ledger import Entry
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import Question
from nlp.amount_roles import Role, names_an_action, recurrence, subject_terms
from nlp.amounts import MONEY, Amount, converted, family, is_measure, is_money, unit_named
from nlp.dates import EARLIEST, LATEST, find_period, midnight
from nlp.terms import query_terms, stem, words
from routing import formatting
from routing.context import excerpts
from routing.context.candidates import Candidates
from routing.context.types import Items
from routing.types import Context

Span = tuple[datetime, datetime]

MAX_AMOUNTS = 2000  # the newest are read
_MAX_GOALS, _MAX_ADDENDS, _MAX_NAMED = 50, 15, 5
_CLOSE, _NEARLY_AS_CLOSE = 2.0, 1.0  # in standard deviations
_CORRECTED_WITHIN = timedelta(days=31)
_ASKS_FOR_GOAL = frozenset(query_terms("budget goal target limit cap aim track allowance"))
_ASKS_FOR_INCOME = frozenset(query_terms("earn earnt income make sell win"))
_ASKS_FOR_MONEY = frozenset(query_terms("spend spending pay cost money expenses budget earn"))
# They say what to do with the amounts, and not which ones are meant.
_ARITHMETIC = (_ASKS_FOR_GOAL | _ASKS_FOR_MONEY).union(
    query_terms(
        "total altogether overall sum add average far amount meet hit reach stay within inside daily weekly monthly "
        "day week month year log get take go put left close still many much"
    )
)


def _written(value: Decimal, unit: str) -> str:
    number = f"{abs(value):,.2f}" if is_money(unit) else f"{abs(value):,.2f}".rstrip("0").removesuffix(".")
    is_noun = unit and not (is_money(unit) or is_measure(unit)) and value != 1
    unit += ("es" if unit.endswith(("s", "ch", "x")) else "s") if is_noun else ""
    text = f"{unit}{number}" if is_money(unit) and unit != MONEY else f"{number} {unit.replace(MONEY, '')}".strip()
    return f"-{text}" if value < 0 else text


def _value(entry: Entry) -> Decimal:
    return -entry.amount.value if entry.role == Role.REFUND else entry.amount.value


def _totals(entries: Sequence[Entry]) -> dict[str, Decimal]:
    """Currencies are never added to each other. Amounts with no unit take the unit of the rest, if there is one."""
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for entry in entries:
        totals[entry.amount.unit] += _value(entry)
    if len(named := [unit for unit in totals if unit not in ("", MONEY)]) > 1:
        return dict(sorted(totals.items()))
    return {named[0] if named else max(totals, default=""): sum(totals.values(), Decimal())}


def _total(entries: Sequence[Entry], *, with_working: bool = True) -> str:
    totals = _totals(entries)
    text = " and ".join(_written(total, unit) for unit, total in totals.items())
    if len(totals) > 1 or len(entries) < 2 or not with_working:
        return text
    [(unit, total)] = totals.items()
    addends = " + ".join(_written(_value(each), "") for each in entries).replace("+ -", "- ")
    working = [addends] * (len(entries) <= _MAX_ADDENDS)
    if all(each.role != Role.REFUND for each in entries):
        working.append(f"on average {_written(total / len(entries), unit)}")
    return f"{text} ({'; '.join(working)})" if working else text


def _listed(amounts: Sequence[str]) -> str:
    more = f" and {len(amounts) - _MAX_NAMED} more" if len(amounts) > _MAX_NAMED else ""
    return ", ".join(amounts[:_MAX_NAMED]) + more


def _shown(amount: Amount) -> str:
    return _written(amount.value, amount.unit)


def _entries(context: Context, candidates: Candidates, span: Span) -> tuple[list[Entry], bool]:
    """With whether there were too many to read."""
    relevance, kinds = candidates.ranking.relevance, [Statement.Kind.AMOUNT]
    # What others spent is not the user's, even where they share it.
    own = tuple(grant for grant in context.scope.grants if grant.owner_id == context.scope.user.pk)
    scope = replace(context.scope, grants=own) if own and not relevance.named_speakers else context.scope
    vector, wider = relevance.pool.vector, (span[0] - _CORRECTED_WITHIN, span[1])
    found = statements.newest(scope, vector, wider, MAX_AMOUNTS, kinds, with_amounts=True)
    goals = statements.newest(scope, vector, (EARLIEST, span[1]), _MAX_GOALS, kinds, topic="goal")
    told, nouns = {each.memory_id for each in (*found, *goals)}, {*map(unit_named, words(candidates.question.text))}
    speakers = relevance.named_speakers or [""]
    entries = ledger.read(scope, vector, told, relevance.pool.ids.tolist(), speakers, nouns, context.now)
    return entries, len(found) == MAX_AMOUNTS and found[-1].held_at >= span[0]


def _unit_asked_for(question: Question, entries: Sequence[Entry]) -> str:
    said, entries = words(question.text), [each for each in entries if each.role in (Role.DONE, Role.GOAL)]
    known = {family(each.amount.unit) for each in entries}
    named = [unit for unit in map(family, map(unit_named, said)) if unit in known or is_measure(unit)]
    if not _ASKS_FOR_MONEY.isdisjoint(map(stem, said)) and not {"hours", "minutes", "calories"} & {*named}:
        return MONEY
    # "Runs" and "month" are counted nouns too, but seldom what is to be added up.
    counted = [unit_named(word) for before, word in pairwise(said) if before == "many"]
    named = [unit for unit in named if unit in counted or unit not in _ARITHMETIC]
    if named:
        return min(named, key=lambda unit: (unit not in counted, not is_measure(unit)))
    subject = set(question.terms) - _ARITHMETIC
    nearest = [each for each in entries if subject & each.terms] or sorted(entries, key=lambda e: -e.closeness)[:3]
    # A number that is logged with no unit is mostly a price.
    return Counter(family(each.amount.unit) or MONEY for each in nearest).most_common(1)[0][0] if nearest else ""


def _on_subject(question: Question, subject: Mapping[str, str], entries: Sequence[Entry]) -> tuple[list[Entry], str]:
    """Those that mention it, and its name. Of several words, it is the one that most amounts mention."""
    counts = Counter(term for each in entries if each.role == Role.DONE for term in subject if term in each.terms)
    if not counts:
        return [], ""
    best, said = counts.most_common(1)[0][0], [*map(stem, words(question.text))]
    for first, link, second in zip(said, said[1:], said[2:], strict=False):
        if link in ("and", "or") and best in (first, second) and first in counts and second in counts:
            return [e for e in entries if e.terms & {first, second}], f"“{subject[first]}” or “{subject[second]}”"
    for pair in pairwise(said):  # dog food is not all food
        both = [each for each in entries if each.terms >= {*pair}]
        if best in pair and counts.keys() >= {*pair} and any(each.role == Role.DONE for each in both):
            return both, f"“{subject[pair[0]]} {subject[pair[1]]}”"
    return [each for each in entries if best in each.terms], f"“{subject[best]}”"


def _goes_without_saying(entry: Entry, question: Question, unit: str) -> bool:
    """ "30 pages before bed" were read, but "wrote 5 pages" and "2 glasses of wine" name something else."""
    if entry.amount.unit != unit or is_money(unit) or is_measure(unit) or not unit or names_an_action(entry.text):
        return False
    return not ("of" in words(question.text) and subject_terms(entry.text.partition(" of ")[2]))


def _period_of(goal: Entry, now: datetime) -> Span | None:
    if every := recurrence(goal.text):
        period = find_period("today" if every == "day" else f"this {every}", now)
    else:
        period = find_period(goal.text, goal.memory.timestamp.astimezone(now.tzinfo))
    return (period.start, period.end) if period and period.end > goal.memory.timestamp else None


def _goal(entries: Sequence[Entry], subject: Iterable[str], unit: str, span: Span, now: datetime) -> Entry | None:
    """The latest in that unit and time that names the subject, or else names no other."""
    goals = [each for each in entries if each.role == Role.GOAL and not each.is_withdrawn]
    goals = [each for each in goals if each.memory.timestamp < span[1]]
    goals = [e for e in goals if recurrence(e.text) or (_period_of(e, now) or span)[1] > span[0]]
    named = [each for each in goals if not each.terms.isdisjoint(subject)]
    goals = [each for each in goals if family(each.amount.unit) == unit]
    general = [each for each in goals if not subject_terms(each.text) or not (subject or unit == MONEY)]
    return next(reversed(named or general), None)


def _against_goal(context: Context, goal: Entry, counted: Sequence[Entry], span: Span) -> str:
    every, period, totals = recurrence(goal.text), _period_of(goal, context.now), _totals(counted)
    unit = goal.amount.unit if goal.amount.unit not in ("", MONEY) else next(iter(totals))
    stated = f"The goal is {_written(goal.amount.value, unit)}{f' a {every}' if every else ''}"

    def gap(total: Decimal) -> str:
        over = total - goal.amount.value
        return f"{_written(abs(over), unit)} {'over' if over > 0 else 'under'} it" if over else "exactly on it"

    if totals.keys() - {unit, "", MONEY}:
        return f"{stated}."
    total, days = sum(totals.values(), Decimal()), defaultdict[object, Decimal](Decimal)
    if every == "day" and counted and span[1] - span[0] > timedelta(hours=25):
        for each in counted:
            days[each.held_at.astimezone(context.now.tzinfo).date()] += _value(each)
        mean, today = total / len(days), days.get(context.now.date())
        text = f"{stated}. Over {formatting.counted(len(days), 'day')} with an amount, the average is "
        text += f"{_written(mean, unit)}, which is {gap(mean)}."
        return text if today is None else f"{text} Today has {_written(today, unit)}, which is {gap(today)}."
    if period and abs((span[1] - span[0]) / (period[1] - period[0]) - 1) > 0.15:
        return f"{stated}, for a period other than this."
    return f"{stated}, so the total is {gap(total)}."


def _caveats(counted: Sequence[Entry], unsure: Sequence[Entry], unnamed: int, name: str) -> list[str]:
    found = []
    if changed := [f"{_shown(each.was)} to {_shown(each.amount)}" for each in counted if each.was]:
        found.append(f"Corrected later: {_listed(changed)}.")
    if doubted := [_shown(each.amount) for each in counted if each.doubts]:
        found.append(f"The total is in doubt, because a later message may correct {_listed(doubted)}.")
    if unsure:
        found.append(f"Not counted, but may belong: {_listed([_shown(each.amount) for each in unsure])}.")
        if counted and all(each.role == Role.DONE and not each.is_withdrawn for each in unsure):
            found[-1] += f" That would make the total {_total([*counted, *unsure], with_working=False)}."
    if unnamed:
        found.append(f"Left out for not mentioning {name}: {formatting.counted(unnamed, 'other amount')}.")
    return found


def _hits(entries: Iterable[Entry]) -> list[Hit]:
    """Each message once, followed by those that correct it or may do so."""
    wanted: dict[Memory, list[statements.Match]] = defaultdict(list)
    for entry in entries:
        wanted[entry.memory] += [entry.match] if entry.match else []
        for memory in (*entry.corrections, *entry.doubts):
            wanted.setdefault(memory, [])
    return [
        Hit(memory, excerpts.excerpt(memory, own) if own else memory.content[: 2 * excerpts.SHORT])
        for memory, own in wanted.items()
    ]


def _when(context: Context, span: Span) -> str:
    last = formatting.day(context, min(span[1] - timedelta(seconds=1), context.now))
    if span[0] <= EARLIEST:
        return f" up to {last}" if span[1] < LATEST else ""
    return f" on {last}" if (first := formatting.day(context, span[0])) == last else f" from {first} to {last}"


def tally(context: Context, candidates: Candidates) -> Items | None:
    """None if no amount was told in the period."""
    question, asked = candidates.question, set(query_terms(candidates.question.text))
    span = occurrences(question.period)[0] if question.period else (EARLIEST, LATEST)
    if dates := context.filters:
        span = dates.date_from or EARLIEST, dates.date_to or LATEST
    entries, is_partial = _entries(context, candidates, span)
    if asked & _ASKS_FOR_INCOME and any(each.role == Role.INCOME for each in entries):
        swapped = {Role.INCOME: Role.DONE, Role.DONE: Role.PLAIN, Role.REFUND: Role.UNREAL}
        entries = [replace(e, role=swapped.get(e.role, e.role)) if is_money(e.amount.unit) else e for e in entries]
    unit = _unit_asked_for(question, entries)
    names = set(query_terms(" ".join(candidates.ranking.relevance.named_speakers)))
    meant = set(question.terms) - _ARITHMETIC - names
    subject = {t: w for w in words(question.text) for t in query_terms(w) if t in meant and unit_named(w) != unit}
    for entry in entries:
        if not subject or entry.terms & subject.keys():
            entry.amount = converted(entry.amount, unit)
    alike = [each for each in entries if family(each.amount.unit) in (unit, "")]

    goal = _goal(alike, subject, unit, span, context.now)
    if goal and asked & _ASKS_FOR_GOAL and span == (EARLIEST, LATEST):
        span = _period_of(goal, context.now) or span
        if recurrence(goal.text) == "day":  # one day says little about a habit
            span = midnight(context.now.date() - timedelta(days=6), context.now.tzinfo), span[1]
    alike = [each for each in alike if span[0] <= each.held_at < span[1] and each.role != Role.GOAL]
    if not (alike or goal):
        return None

    real = [each for each in alike if each.role not in (Role.UNREAL, Role.INCOME)]
    about, name = _on_subject(question, subject, real)
    belonging = {*about, *(each for each in real if _goes_without_saying(each, question, unit))}
    logged = {each for each in real if each.role in (Role.DONE, Role.REFUND) and not each.is_withdrawn}
    logged = {each for each in logged if each.amount.unit or each in belonging or unit in (MONEY, "")}
    when = _when(context, span)
    if name:
        chosen, label = logged & belonging, f"{when} for {name}"
    else:
        chosen, label = logged if when or not subject else set(), f"{when}, on any subject" if subject else when
    counted, rest = [each for each in real if each in chosen], [each for each in real if each not in chosen]
    least = max(min((each.closeness for each in counted), default=0) - _NEARLY_AS_CLOSE, _CLOSE)
    unsure = [
        each
        for each in rest
        if each.terms & subject.keys()
        or each in belonging
        or (each.amount.unit and not subject)
        or (each in logged and (each.closeness >= least or not subject_terms(each.text)))
    ]
    unnamed = logged - chosen - {*unsure}
    findings = []
    if counted:
        findings.append(f"Total of {formatting.counted(len(counted), 'amount')}{label}: {_total(counted)}.")
        if subject and not name:
            findings[0] = f"No amount mentions “{' '.join(subject.values())}”. {findings[0]}"
        elif goal and (asked & _ASKS_FOR_GOAL or _period_of(goal, context.now) == span):
            findings.append(_against_goal(context, goal, counted, span))
        findings += _caveats(counted, unsure, len(unnamed), name)
    items = _hits([*counted, *filter(None, [goal]), *unsure[:_MAX_ADDENDS]])
    others = [each for each in entries if span[0] <= each.held_at < span[1] or each.role == Role.GOAL]
    others = [each for each in others if family(each.amount.unit) in (unit, "") or each.closeness >= _CLOSE]
    others.sort(key=lambda each: (each.terms.isdisjoint(subject), each not in logged, -each.closeness))
    given = {hit.memory.pk for hit in items}
    return Items(items, [hit for hit in _hits(others) if hit.memory.pk not in given], findings, is_partial)
