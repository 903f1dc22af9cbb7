"""Judges the most promising candidates, and works out which statements a change is about."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from memories.amounts.roles import is_done
from memories.changes import judge, screen
from memories.changes.candidates import SINGLE_TOPICS, Candidate, Told, statements_of, when
from memories.changes.judge import Case
from memories.changes.models import DOUBTFUL, POSSIBLE, SURE
from memories.models import Memory, Statement
from nlp.terms import query_terms

_WHOLE = 240  # characters; a memory up to this long is read whole, since a clause often means little alone
_CONTEXT = 60  # characters read before a statement of a longer one
_LONG = 500  # characters
_BARE = 4  # terms
_MAX_CLAUSES = 8  # of a memory, to compare one by one
_LEAST_PROMISE, _TOPIC_PROMISE = -1.6, 2.0  # in the screen's log-odds
# Pairs judged for each new statement, in a large write and in a small one; and at most for one memory.
_FEW, _SEVERAL, _MOST = 2, 4, 6
_LARGE_WRITE = 16  # memories
# Taken off the log-odds where changes are rarer than in the examples: in dialogue, and in long messages, people
# return to a subject without changing it, and most amounts are one more of their kind.
_DIALOGUE, _LONG_MESSAGE, _LOGGED = 0.6, 0.9, 0.4
_THRIFT = 3.5  # the screen takes off that many times as much, since few such pairs repay judging
_UNSURE = (SURE + DOUBTFUL) / 2


@dataclass(frozen=True)
class Finding:
    older: Memory
    newer: Memory
    outdated: Sequence[Told]
    newer_start: int
    probability: float


def excerpt(told: Told) -> str:
    content = told.memory.content
    if len(content) <= _WHOLE:
        return content
    before = content[max(told.start - _CONTEXT, 0) : told.start]
    return (before if told.start <= _CONTEXT else before.partition(" ")[2]) + told.text[:_WHOLE]


def _is_single(candidate: Candidate) -> bool:
    return candidate.older.topic == candidate.newer.topic and candidate.older.topic in SINGLE_TOPICS


def _case(candidate: Candidate) -> Case:
    """A home, a job or a name is clear alone, and would get lost among the other facts of its memory."""
    older = candidate.older
    is_whole = len(older.memory.content) <= _WHOLE and not _is_single(candidate)
    return Case(older.memory.content if is_whole else older.text[:_WHOLE], excerpt(candidate.newer), candidate.follows)


def _caution(candidate: Candidate) -> float:
    older, newer = candidate.older, candidate.newer
    is_dialogue = bool(newer.memory.speaker and newer.memory.conversation_id)
    is_long = max(len(older.memory.content), len(newer.memory.content)) > _LONG
    is_another = older.is_logged and newer.is_logged and not candidate.follows
    return max(_DIALOGUE * is_dialogue, _LONG_MESSAGE * is_long, _LOGGED * is_another)


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _shortlist(candidates: Iterable[Candidate], own: Collection[Told]) -> dict[Candidate, float]:
    """With the screen's log-odds."""
    read = cache(lambda told: screen.read(excerpt(told), told.encoder, told.vector))
    has_happened = cache(lambda told: told.is_logged and is_done(told.memory.content, told.start, told.end))
    counts: dict[int, int] = defaultdict(int)
    for told in own:
        counts[told.memory.pk] += 1
    promise, log_odds = {}, screen.scorer()
    for each in candidates:
        is_one_more = each.older.is_logged and has_happened(each.newer)  # today's coffee does not outdate yesterday's
        if each.older.encoder == each.newer.encoder and not is_one_more:
            odds = log_odds(read(each.older), read(each.newer), each.follows)
            if (odds := odds + _TOPIC_PROMISE * _is_single(each)) >= _LEAST_PROMISE + _THRIFT * _caution(each):
                promise[each] = odds
    share = _FEW if len(counts) > _LARGE_WRITE else _SEVERAL
    left = {pk: min(share + count - 1, _MOST) for pk, count in counts.items()}
    chosen: dict[tuple[int, int, Case], Candidate] = {}
    for each in sorted(promise, key=lambda each: (promise[each], when(each.older.memory)), reverse=True):
        older, newer = each.older.memory.pk, each.newer.memory.pk
        payer = newer if newer in left else older
        if left[payer] and (key := (older, newer, _case(each))) not in chosen:
            chosen[key] = each
            left[payer] -= 1
    return {each: promise[each] for each in chosen.values()}


def find(candidates: Iterable[Candidate], own: Collection[Told]) -> list[Finding]:
    shortlist = _shortlist(candidates, own)
    judged = judge.log_odds([_case(each) for each in shortlist])
    if judged is None:
        return [_as_found(each, min(_probability(odds - 2), _UNSURE)) for each, odds in shortlist.items() if odds > 1]
    # The judge is apt to link two texts that the screen sees little between, if one of them tells of some change.
    probabilities = {
        each: _probability(odds - _caution(each) + min(promise + 0.5, 0))
        for (each, promise), odds in zip(shortlist.items(), judged, strict=True)
    }
    probabilities = _best_targets(probabilities)
    found = [_as_found(each, value) for each, value in probabilities.items() if POSSIBLE <= value < DOUBTFUL]
    if likely := {each: value for each, value in probabilities.items() if value >= DOUBTFUL}:
        involved = {told.memory.pk for each in likely for told in (each.older, each.newer)}
        parts = by_memory(statements_of(next(iter(own)).memory.workspace_id, involved))
        found += [_narrowed(each, value, parts) for each, value in likely.items()]
    return found


def _best_targets(probabilities: dict[Candidate, float]) -> dict[Candidate, float]:
    """A statement tells of one change. Other memories than its likeliest target need good evidence of their own."""
    targets = defaultdict(list)
    for each, value in probabilities.items():
        if value >= POSSIBLE:
            targets[each.newer].append(each)
    kept = []
    for newer, own in targets.items():
        corrected = [each for each in own if each.follows and probabilities[each] >= DOUBTFUL]
        if corrected and _is_bare(newer, own):
            kept.append(max(corrected, key=lambda each: (probabilities[each] >= SURE, when(each.older.memory))))
        else:
            best = max(own, key=probabilities.__getitem__)
            kept += [each for each in own if each is best or probabilities[each] >= DOUBTFUL]
    return {each: probabilities[each] for each in kept}


def _is_bare(newer: Told, targets: Sequence[Candidate]) -> bool:
    """As "no wait, the 5th" is: it names no subject, so it means what was said last."""
    terms = set(query_terms(newer.memory.content))
    is_named = any(terms.intersection(query_terms(each.older.text)) for each in targets)
    return len(terms) <= _BARE and not is_named and newer.topic not in SINGLE_TOPICS


def by_memory(statements: Iterable[Told]) -> dict[int, list[Told]]:
    found = defaultdict(list)
    for told in statements:
        found[told.memory.pk].append(told)
    return found


def _as_found(candidate: Candidate, probability: float) -> Finding:
    older, newer = candidate.older, candidate.newer
    return Finding(older.memory, newer.memory, [older], newer.start, probability)


def _narrowed(candidate: Candidate, probability: float, parts: dict[int, list[Told]]) -> Finding:
    """Two short memories were read whole, so their statements are now compared one by one."""
    older, newer, case = candidate.older, candidate.newer, _case(candidate)
    outdated = [older]
    if len(older.text) < 0.7 * len(case.older) or (case.older != older.text and len(parts[older.memory.pk]) > 1):
        each = weigh(parts[older.memory.pk], case.newer, case.follows)
        best = max(each.values())
        outdated = [told for told, value in each.items() if value >= SURE or value == best]
        if best < POSSIBLE:  # what changed is in a part that is no statement
            probability = min(probability, _UNSURE)
    if any(_has_items_left(told, case.newer) for told in outdated):
        probability = min(probability, _UNSURE)
    if case.newer == newer.memory.content and len(theirs := parts[newer.memory.pk][:_MAX_CLAUSES]) > 1:
        judged = judge.log_odds([Case(outdated[0].text, told.text, case.follows) for told in theirs]) or [0]
        newer = theirs[judged.index(max(judged))]
    return Finding(older.memory, newer.memory, outdated, newer.start, probability)


def _has_items_left(told: Told, newer: str) -> bool:
    """A list of things to do or buy still holds while the newer text names only some of them."""
    items, named = told.text.split(","), set(query_terms(newer))
    is_list = told.kind == Statement.Kind.TASK and len(items) > 2
    return is_list and any(named.isdisjoint(query_terms(item)) for item in items)


def weigh(statements: Sequence[Told], newer: str, follows: bool) -> dict[Told, float]:
    """How likely that text is to outdate each of them."""
    judged = judge.log_odds([Case(told.text[:_WHOLE], newer, follows) for told in statements])
    return dict(zip(statements, map(_probability, judged or [0] * len(statements)), strict=True))


def outdated_by(
    statements: Sequence[Told], newer: Memory, replacing: Sequence[Told], follows: bool
) -> dict[Told, float]:
    """The same for a whole memory, with its statements. Long ones are compared only where they are nearest."""
    if len(newer.content) <= _WHOLE and len(statements) <= _MAX_CLAUSES:
        return weigh(statements, newer.content, follows)
    if not (replacing := [told for told in replacing if told.encoder == statements[0].encoder]):
        return weigh(statements[:_MAX_CLAUSES], newer.content[:_WHOLE], follows)
    nearest = {told: max(replacing, key=lambda other: float(told.vector @ other.vector)) for told in statements}
    best = sorted(statements, key=lambda told: -float(told.vector @ nearest[told].vector))[:_MAX_CLAUSES]
    return {told: weigh([told], excerpt(nearest[told]), follows)[told] for told in best}
