"""Chooses the memories for one message, within a budget that follows what the message needs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import Exists, OuterRef

from core.db import Ids
from inference.tokens import estimate_tokens
from kos.work import search as work_search
from kos.work import told as told_of_days
from kos.work.search import WorkHit
from memories.changes import links
from memories.changes.models import DOUBTFUL
from memories.changes.selectors import later_versions
from memories.models import MemoryType, Statement
from memories.profile.selectors import profile_of
from memories.retrieval import pipeline, statements
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.retrieval.relevance import Relevance
from memories.selectors import Filters, find_memories, visible_memories
from nlp.terms import query_terms
from routing import prompts
from routing.context import amounts, excerpts, matching, tasks
from routing.context.candidates import Candidates, gather, probabilities
from routing.context.needs import POSSIBLE, UNASKED, Need
from routing.context.types import Items, Material
from routing.levels import quoting, recall
from routing.types import Context, as_hit


@dataclass(frozen=True)
class _Allowance:
    tokens: int
    least: float  # the probability from which a memory is worth its tokens
    wants_all: bool = False


_ALLOWANCES = {
    Need.FACT: _Allowance(1500, 0.0002),
    Need.LIST: _Allowance(2000, 0.001, wants_all=True),
    Need.SUM: _Allowance(1300, 0.01, wants_all=True),
    Need.TASKS: _Allowance(1400, 0.01, wants_all=True),
    Need.PERIOD: _Allowance(2400, 0.002, wants_all=True),
    Need.PROFILE: _Allowance(1500, 0.004),
    Need.REASONING: _Allowance(2000, 0.001, wants_all=True),
    Need.ADVICE: _Allowance(650, 0.003),
    Need.GENERAL: _Allowance(300, 0.12),
    Need.TELLING: _Allowance(300, 0.08),
}
_LEAST_TOKENS, _SETTLING = 250, (0.3, 0.6)  # a fact's budget falls to this as a quote's probability rises so
_AS_A_QUESTION = 0.5  # the weight of that reading of a request
_LIKELY_ASKS = 0.5  # from here a message is treated as a question to memory, whatever its route
# "Suggest a film" says so little that every taste in films bears on it.
_REQUEST_TERMS = frozenset(
    query_terms("recommend recommendation suggest suggestion idea look good best like need want new")
)
_BROAD_TERMS, _BROAD_ADVICE_TOKENS = 2, 950
_EARLIER, _EARLIER_TOKENS = 5, 750  # hits, for a question that seems general but was answered before
_LEAST_COST = 18  # tokens; few memories worth giving take less, so this bounds how many are loaded
_MAX_LOADED, _MAX_CONVERSATIONS = 90, 8
_WHOLE = 8  # the best answers to a question are given as whole passages
_WHOLE_DIALOGUE = 600  # characters; between two people, a turn this short makes sense only whole
_FOR_A_TASK = 5  # matches, each with its prompt or its reply
_TERSE = 5  # terms
_WORTH_FOLLOWING = 25  # hits whose later versions are looked up
_MISSING = 0.5  # expected number of needed memories left out, from which the material is called partial
_MAX_DAY_QUESTION = 500  # characters; a longer text names days in passing
_WORK_CLOSENESS, _WORK_COVERAGE = 3.5, 0.6


def seems_to_ask(context: Context, query: str) -> bool:
    """The second opinion on a message that was not routed to memory: it reads as a question to it, or is answered."""
    needs = recall.needs_of(context, query)
    if needs.asks_for_memory >= _LIKELY_ASKS:
        return True
    if needs.choose(is_asked=False) == Need.ADVICE or (found := gather(context, query)) is None:
        return False
    return matching.is_answered_by_memory(found)


def build(context: Context, query: str, *, is_asked: bool, is_broad: bool = False, settled: float = 0) -> Material:
    """The message asks for memory, or for all on a subject. `settled` is level 2's chance that a quote suffices."""
    needs, question = recall.needs_of(context, query), read_question(query, context.now)
    if is_broad and not question.has_subject and question.period is None:
        return _newest(context)
    need, work = needs.choose(is_asked=is_asked, is_broad=is_broad), _work(context, query, question.terms, is_asked)
    about_user = _from_profile(context, query) if is_asked else []
    if (candidates := gather(context, query, need)) is None:
        return Material(about_user, about_user, work=work, asks_for_memory=is_asked)

    with context.stopwatch.stage("context"):
        budget = _ALLOWANCES[need].tokens
        if need == Need.FACT:
            budget = int(np.interp(settled, _SETTLING, (budget, _LEAST_TOKENS)))
        if need == Need.ADVICE and (is_asked or len(set(question.terms) - _REQUEST_TERMS) <= _BROAD_TERMS):
            budget = _BROAD_ADVICE_TOKENS
        if need in UNASKED and candidates.names_something_told:
            ranked, budget = _whole_conversations(context, candidates), _ALLOWANCES[Need.REASONING].tokens
        else:
            ranked = _ranked(context, candidates, need, budget, is_asked=is_asked)
        if not is_asked and matching.was_answered_before(candidates):
            ranked = [*_ranked(context, candidates, Need.FACT, _LEAST_TOKENS, is_asked=True)[:_EARLIER], *ranked]
            budget = max(budget, _EARLIER_TOKENS)
        items = (_items(context, candidates) if is_asked else None) or Items()
        for_the_day = [] if need == Need.TELLING else _told_for_its_days(context, query)
        summaries = _summaries(context, query) if is_broad and need == Need.REASONING else []
        rest = [*for_the_day, *_in_turn([*ranked[:3], *summaries, *ranked[3:]], items.others)]
        budget += sum(map(prompts.cost, for_the_day))
        # What SQL worked out has its corrections already, and must be given with all its items.
        counted = items.hits if items.findings else ()
        wanted = _distinct(
            [*counted, *_with_later_versions(context, _distinct([*about_user, *items.hits[len(counted) :], *rest]))]
        )
        fixed = sum(map(estimate_tokens, (*items.findings, *(each.text for each in work))))
        budget = max(budget, fixed + sum(map(prompts.cost, counted)) + _LEAST_TOKENS) if counted else budget
        hits = prompts.within_budget(context, wanted, min(budget, context.policy.context_tokens) - fixed)

    kept = {hit.memory.pk for hit in hits}
    missing = sum(hit.score or 0 for hit in ranked if hit.memory.pk not in kept)
    lacks_items = items.is_partial or any(hit.memory.pk not in kept for hit in items.hits)
    quotable = items.hits if items.findings else _quotable(context, candidates, need, hits, is_asked=is_asked)
    confidence = candidates.result.confidence.overall if is_asked else max((hit.score or 0 for hit in hits), default=0)
    found = Material(
        hits,
        _distinct([*about_user, *for_the_day, *quotable]) if for_the_day else [*about_user, *quotable],
        confidence if hits else 0.0,
        candidates.ranking,
        items.findings,
        lacks_items or (_ALLOWANCES[need].wants_all and missing >= _MISSING),
        work,
        is_asked,
    )
    return tasks.with_current_lists(context, candidates, found, is_a_request=need in UNASKED)


def for_task(context: Context, query: str, *, is_asked: bool) -> Material:
    """For a coding agent's prompt. It needs decisions, which either side may have made, rather than tastes."""
    work = _work(context, query, read_question(query, context.now).terms, is_asked)
    if (candidates := gather(context, query)) is None:
        return Material(work=work)
    relevance, likely = candidates.ranking.relevance, probabilities(candidates, is_asked=True)
    bearing = np.flatnonzero(matching.bears_on_a_task(candidates, is_asked=is_asked))
    best = bearing[np.argsort(-likely[bearing], kind="stable")][:_FOR_A_TASK]
    rows = np.concatenate([best, np.setdiff1d(_other_halves(relevance, best), best)])
    loaded = pipeline.load_passages(context.scope, relevance, rows) if len(rows) else {}
    hits: dict[str, Hit] = {}
    for row, (memory, passage) in loaded.items():  # "Run the tests" is given once, however often it was said
        hits.setdefault(passage, Hit(memory, passage, float(likely[row])))
    found = _distinct([*hits.values(), *_choices_after(context, hits.values())])
    return Material(_with_later_versions(context, found), work=work, asks_for_memory=is_asked)


def _choices_after(context: Context, hits: Iterable[Hit]) -> list[Hit]:
    """A terse "no, the second" after a proposal names nothing to search for. It comes with what was then done."""
    found: list[Hit] = []
    for reply in (hit.memory for hit in hits if hit.memory.role == "assistant" and hit.memory.position):
        later = visible_memories(context.scope).filter(conversation=reply.conversation_id, position__gt=reply.position)
        turn = list(later.order_by("position")[:2])
        if turn and len(query_terms(turn[0].content)) <= _TERSE:
            found += map(as_hit, turn)
    return found


def _told_for_its_days(context: Context, query: str) -> list[Hit]:
    """Search cannot tell that "tomorrow" in one message is "Saturday" in another."""
    days = told_of_days.days_ahead(query, context.now.date()) if len(query) <= _MAX_DAY_QUESTION else []
    return told_of_days.told_for(context.scope, days)


def _whole_conversations(context: Context, candidates: Candidates) -> list[Hit]:
    """What the user told in the conversations that name the subject: a draft's details come turn by turn."""
    relevance = candidates.ranking.relevance
    pool, coverage = relevance.pool, relevance.coverage() * relevance.tells
    rows = np.flatnonzero(coverage >= coverage.max() * 0.6)
    rows = rows[np.argsort(-coverage[rows], kind="stable")][:_MAX_CONVERSATIONS]
    naming = pipeline.load_passages(context.scope, relevance, rows)
    told = visible_memories(context.scope).filter(
        Exists(Statement.objects.filter(memory=OuterRef("pk"))), conversation__in=pool.conversation[rows].tolist()
    )
    around = [as_hit(memory) for memory in told.order_by("-timestamp", "-pk")[:_MAX_LOADED]]
    return _distinct([*(Hit(*naming[row], float(coverage[row])) for row in naming), *around])


def _newest(context: Context) -> Material:
    """For "Summarize my notes"."""
    hits = [as_hit(memory) for memory in find_memories(context.scope, Filters())[: _MAX_LOADED + 1]]
    kept = prompts.within_budget(context, hits[:_MAX_LOADED])
    return Material(kept, hits[:5], float(bool(hits)), is_partial=len(kept) < len(hits), asks_for_memory=True)


def _ranked(context: Context, candidates: Candidates, need: Need, tokens: int, *, is_asked: bool) -> list[Hit]:
    """Likeliest first. A hit's score is the probability that the answer needs it."""
    relevance = candidates.ranking.relevance
    pool, likely = relevance.pool, probabilities(candidates, is_asked=is_asked)
    if is_asked and need == Need.ADVICE:  # it may ask for what was said, and it needs what bears on it too
        likely = np.maximum(likely, probabilities(candidates, is_asked=False))
    likely *= matching.may_answer(candidates) if is_asked else matching.may_bear(candidates, need)
    if not is_asked and need == Need.ADVICE:  # a request is partly a question about what it names
        as_question = probabilities(candidates, is_asked=True) * matching.tells_of_its_subject(candidates)
        likely = np.maximum(likely, as_question * _AS_A_QUESTION)
    if not is_asked:
        likely = np.maximum(likely, matching.on_that_very_thing(candidates) * context.policy.worth_quoting)
    best = np.lexsort((-pool.seconds, -likely))[: min(tokens // _LEAST_COST, _MAX_LOADED)]
    rows = best[likely[best] >= _ALLOWANCES[need].least]
    halves = _other_halves(relevance, rows[:3]) if is_asked else rows[:0]
    rows = np.concatenate([rows, halves[~np.isin(halves, rows)]])
    loaded = pipeline.load_passages(context.scope, relevance, rows) if len(rows) else {}
    hits = []
    for place, (row, (memory, passage)) in enumerate(loaded.items()):
        own = candidates.statements.get(memory.pk)
        is_whole = is_asked and (
            place < (1 if need == Need.ADVICE else _WHOLE) or (memory.speaker and memory.length <= _WHOLE_DIALOGUE)
        )
        text = (
            excerpts.nearest_sentences(memory, own, runs_on=need != Need.ADVICE or place < _WHOLE // 2)
            if own and not is_whole
            else passage
        )
        if memory.role == "assistant" and memory.superseded_by_id:  # it was regenerated
            continue
        if is_asked or own or memory.role != "user":  # the closest thing to a request is often the same request
            cosine = None if np.isnan(pool.cosine[row]) else min(float(pool.cosine[row]), 1.0)
            hits.append(Hit(memory, text, float(likely[row]), cosine))
    if not is_asked:
        return hits
    if not matching.is_on_the_subject(candidates):
        return []
    beside = [hit for hit in hits if hit.memory.pk in pool.ids[halves]]
    by_worth = sorted(hits[_WHOLE:], key=lambda hit: -(hit.score or 0) / prompts.cost(hit))
    return _distinct([*hits[:_WHOLE], *beside, *by_worth])


def _other_halves(relevance: Relevance, rows: Ids) -> Ids:
    """A reply makes little sense without its question, and a question has its answer in the reply."""
    before, after = (relevance.pool.neighbours[step][rows] for step in (-1, 1))
    found = np.concatenate([before[relevance.is_prompt[rows] == 0], after[relevance.is_assistant[rows] == 0]])
    return np.unique(found[found >= 0])


def _items(context: Context, candidates: Candidates) -> Items | None:
    sums, lists = (candidates.needs.share(need) for need in (Need.SUM, Need.TASKS))
    if max(sums, lists) < POSSIBLE:
        return None
    return (amounts.tally(context, candidates) if sums >= POSSIBLE else None) or (
        tasks.open_tasks(context, candidates) if lists >= POSSIBLE else None
    )


def _with_later_versions(context: Context, hits: Sequence[Hit], least: float = 0) -> list[Hit]:
    """Puts what replaces a hit, with at least that probability, just before it, so no budget keeps the older alone."""
    followed = [hit.memory.pk for n, hit in enumerate(hits) if n < _WORTH_FOLLOWING or hit.memory.superseded_by_id]
    later = [each for each in later_versions(context.scope, followed) if each.probability >= least]
    known = {hit.memory.pk: hit for hit in hits}
    missing = {each.newer_id for each in later} - known.keys()
    loaded = visible_memories(context.scope).filter(indexed=True).in_bulk(missing) if missing else {}
    known |= {pk: as_hit(memory) for pk, memory in loaded.items()}
    replaced = ((hit.memory, known.get(hit.memory.superseded_by_id or 0)) for hit in hits)
    # The text that an edit replaced was a mistake. A correction, though, needs the words that it corrects.
    edited = {older for older, _ in links.versions_among((older, newer.memory) for older, newer in replaced if newer)}
    ordered = []
    for hit in hits:
        newer = [known[each.newer_id] for each in later if each.older_id == hit.memory.pk and each.newer_id in known]
        is_edited = hit.memory in edited
        ordered += [replace(each, score=each.score or hit.score) for each in newer[:3]] + ([] if is_edited else [hit])
    return _distinct(ordered)


def _quotable(
    context: Context, candidates: Candidates, need: Need, hits: Sequence[Hit], *, is_asked: bool
) -> list[Hit]:
    """What is worth showing if there is no model: fewer, and surer, than what a model is given."""
    policy, sureness = context.policy, candidates.result.confidence
    if not is_asked or need == Need.ADVICE:
        return [hit for hit in hits if (hit.score or 0) >= policy.worth_quoting][:3]
    if _ALLOWANCES[need].wants_all:
        said = [hit for hit in hits if hit.memory.role != "assistant"] or hits
        least = max(0.03, max((hit.score or 0 for hit in said), default=0) / 8)
        return [hit for hit in said if (hit.score or 0) >= least][:12]
    if sureness.answerable >= policy.worth_quoting and sureness.overall >= policy.least_quoted:
        closest = quoting.closest(context, candidates)
        return closest if candidates.question.asks_earlier else _with_later_versions(context, closest, DOUBTFUL)
    # Search looks for the question's words, and "my research area" has none in common with what the user studies.
    told = (hit for hit in hits[:3] if _closest_fact(candidates, hit) >= matching.GOOD_MATCH)
    return _with_later_versions(context, list(told)[:1], DOUBTFUL)


def _closest_fact(candidates: Candidates, hit: Hit) -> float:
    """Events are left out, since a fragment such as "no, Thursdays" is close to everything."""
    matches = candidates.statements.get(hit.memory.pk, ())
    return max((each.closeness for each in matches if each.kind != Statement.Kind.EVENT), default=0)


def _from_profile(context: Context, query: str) -> list[Hit]:
    """Facts about the user that answer the question. Search does not look outside the request's workspace."""
    if context.profile == context.scope:
        return []
    facts = profile_of(context.profile, anchors_only=True)
    outside = [fact for fact in facts if fact.memory.workspace_id not in context.scope.names]
    ids = np.array([fact.memory.pk for fact in outside], np.int64)
    found = statements.of_memories(context.profile, recall.embed(context, query), ids) if outside else {}
    close = {each.id for own in found.values() for each in own if each.closeness >= matching.GOOD_MATCH + 1}
    return [Hit(fact.memory, fact.text) for fact in outside if fact.statement_id in close][:3]


def _work(context: Context, query: str, terms: Collection[str], is_asked: bool) -> list[WorkHit]:
    if context.audience is None:
        return []
    audience = replace(context.audience, scope=context.scope)
    with context.stopwatch.stage("work"):
        found = work_search.find(audience, terms, recall.embed(context, query))
    stricter = 0 if is_asked else 1.5
    return [
        each
        for each in found
        if each.closeness >= _WORK_CLOSENESS + stricter or (is_asked and each.coverage >= _WORK_COVERAGE)
    ]


def _summaries(context: Context, query: str) -> list[Hit]:
    """The two chat summaries that bear most on a broad question."""
    return [hit for hit in recall.retrieve(context, query, 2, types=(MemoryType.SUMMARY,)).hits if hit.is_related]


def joined(first: Material, second: Material) -> Material:
    """What two searches found, the best of each first."""

    def merge(one: Sequence[Hit], other: Sequence[Hit]) -> list[Hit]:
        in_turn = [*one[:3], *other[:3], *one[3:], *other[3:]]
        return list({hit.memory.pk: hit for hit in in_turn}.values())

    return replace(
        first,
        hits=merge(first.hits, second.hits),
        quotable=merge(first.quotable, second.quotable),
        confidence=max(first.confidence, second.confidence),
        ranking=first.ranking or second.ranking,
        findings=[*first.findings, *second.findings],
        work=list(dict.fromkeys([*first.work, *second.work])),
    )


def _in_turn(first: Sequence[Hit], second: Sequence[Hit]) -> list[Hit]:
    """Two of the second for each of the first."""
    placed = [*((2 * n, hit) for n, hit in enumerate(first)), *((n + 0.5, hit) for n, hit in enumerate(second))]
    return [hit for _, hit in sorted(placed, key=lambda pair: pair[0])]


def _distinct(hits: Iterable[Hit]) -> list[Hit]:
    """Each memory where it first comes."""
    found: dict[int, Hit] = {}
    for hit in hits:
        found.setdefault(hit.memory.pk, hit)
    return list(found.values())
