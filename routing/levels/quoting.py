"""Decides whether a quote answers a question by itself, so that level 2 may spare the model.

Three conditions are rules: a single fact is asked for, the quote is about the right person, and nothing later may
replace it. A logistic model then estimates the chance that the quote is the whole answer. `manage.py fit_context` fits
it.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inference.reranker import relevance_logits
from memories.changes.selectors import later_versions
from memories.documents import MESSENGER_KEY
from memories.indexing.entries import passage_text
from memories.models import Memory
from memories.profile.clauses import CODING_KEY
from memories.retrieval import pipeline
from memories.retrieval.confidence import SHORTLIST
from memories.retrieval.pipeline import Hit
from memories.retrieval.relevance import DAY
from nlp.contrast import names_another
from nlp.terms import query_terms
from nlp.traits import Trait
from routing.context import excerpts
from routing.context.candidates import Candidates, served_weights
from routing.context.matching import FAIR_MATCH, GOOD_MATCH
from routing.context.needs import Need
from routing.grammar.clauses import has_question_mark, is_question, sentences
from routing.grammar.dialogue import tells_something
from routing.levels import recall
from routing.types import Context

_SAYS_I = re.compile(r"\b(?:i|im|ive|my|mine)\b", re.IGNORECASE)
_SINGLE_FACT = 0.15  # below this it is a rule; above, the model weighs it
_WORTH_READING = 0.3  # search's confidence, below which no quote is considered
_GAIN_BY_READING = 0.1  # the most that the cross-encoder adds to a quote's probability
_READS_AS_AN_ANSWER, _FAR_WORSE = 0.0, 4.0  # in the cross-encoder's logits
_ASKING = frozenset(query_terms("ask question"))
_BRIEF = 300  # characters
_NEXT_MESSAGES = 4  # replies included


@dataclass(frozen=True)
class Quote:
    hits: Sequence[Hit]
    probability: float  # that they are the whole answer
    doubt: str = ""  # the condition that it fails


def _logit(probability: float) -> float:
    probability = min(max(probability, 0.01), 0.99)
    return math.log(probability / (1 - probability))


def _corrected_by(best: Hit, hits: Sequence[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.memory.superseded_by_id == best.memory.pk]


def _is_about_another(candidates: Candidates, best: Hit, hits: Sequence[Hit]) -> bool:
    """The question names someone of whom the quote does not speak, or the quote is only about someone else."""
    relevance, asked = candidates.ranking.relevance, set(candidates.question.terms)
    said = set(query_terms(best.excerpt))
    if asked.isdisjoint(said) and (corrected := _corrected_by(best, hits)):  # as "sorry, the 16th" does
        return all(_is_about_another(candidates, each, ()) for each in corrected)
    if speakers := relevance.named_speakers:
        return bool(best.memory.speaker) and best.memory.speaker not in speakers
    is_anothers = best.memory.speaker and MESSENGER_KEY in best.memory.metadata  # there, the user is no speaker
    if is_anothers and _SAYS_I.search(candidates.question.text) and _SAYS_I.search(best.excerpt):
        return True
    everyone = (each for own in candidates.statements.values() for each in own)
    people = {term for each in everyone if each.subject for term in query_terms(each.subject)} & asked
    own = candidates.statements.get(best.memory.pk, ())
    nearest = max(own, key=lambda each: each.closeness, default=None)
    if people and nearest and nearest.subject:
        return not candidates.names(nearest) and people.isdisjoint(query_terms(nearest.subject))
    return bool(people) and people.isdisjoint(said)


def _may_be_outdated(context: Context, candidates: Candidates, hits: Sequence[Hit]) -> bool:
    """A sure later version that is quoted too is no doubt, and neither is one of another fact in the same memory."""
    question, quoted = candidates.question, {hit.memory.pk for hit in hits}
    if question.asks_earlier:
        return False
    for later in later_versions(context.scope, quoted):
        own = candidates.statements.get(later.older_id, ())
        nearest = max(own, key=lambda each: each.closeness, default=None)
        is_this_fact = not (later.outdated and nearest) or nearest.id in later.outdated
        if is_this_fact and not (later.is_sure and later.newer_id == hits[0].memory.pk):
            return True
    return False


def _names_another(candidates: Candidates, hits: Sequence[Hit]) -> bool:
    """Only for the user's own short words. In a dialogue or a long text, neighbouring words say little."""
    best = hits[0].memory
    told = ". ".join(hit.excerpt for hit in (hits[0], *_corrected_by(hits[0], hits)))
    is_own = not best.speaker and best.role != "assistant" and len(told) <= _BRIEF
    return is_own and names_another(candidates.question.text, told)


def _afterthoughts(context: Context, candidates: Candidates, hits: Sequence[Hit]) -> list[Hit]:
    """What the user went on to tell in the best hit's words, such as "sesame, not nuts". No judge catches them all."""
    relevance, best = candidates.ranking.relevance, hits[0]
    pool, position = relevance.pool, best.memory.position
    if best.memory.role != "user" or best.memory.speaker or position is None:
        return []
    is_next = (pool.conversation == best.memory.conversation_id) & (pool.position > position)
    is_told = (relevance.is_prompt > 0) & (relevance.tells > 0) & ~relevance.has(Trait.ASKS).astype(bool)
    rows = np.flatnonzero(is_next & (pool.position <= position + _NEXT_MESSAGES) & is_told)
    loaded = pipeline.load_passages(context.scope, relevance, rows) if len(rows) else {}
    terms = set(query_terms(best.excerpt))
    later = [Hit(*each) for each in loaded.values() if each[0].length <= _BRIEF]
    return [hit for hit in later if terms.intersection(query_terms(hit.excerpt))]


def _only_asks(hit: Hit) -> bool:
    """An earlier question is the closest thing to a new one, and answers nothing."""
    if hit.memory.role != "user" or hit.memory.speaker or tells_something(hit.excerpt):
        return False
    return all(has_question_mark(each) or is_question(each) for each in sentences(hit.excerpt))


def _is_from_a_project(context: Context, hit: Hit) -> bool:
    """To a coding agent, "I live in Paris" may be test data, and "we" is one project of several."""
    return CODING_KEY in hit.memory.metadata and len(context.scope.grants) > 1


def _matches(candidates: Candidates, hits: Sequence[Hit], least: float) -> bool:
    """By a word, or by that closeness. Among a new user's few memories, the best one may be about anything."""
    relevance = candidates.ranking.relevance
    rows, _ = relevance.pool.rows_of(np.array([hit.memory.pk for hit in hits]))
    closeness = np.maximum(relevance.closeness, relevance.statement_closeness)
    return bool(((relevance.coverage() > 0) | (closeness >= least) | (relevance.is_talk > 0))[rows].any())


def doubt(context: Context, candidates: Candidates, hits: Sequence[Hit]) -> str:
    if candidates.needs.share(Need.FACT) < _SINGLE_FACT:
        return "It asks for more than one fact."
    if not hits or candidates.result.confidence.overall < _WORTH_READING:
        return f"Search is only {candidates.result.confidence.overall:.0%} sure that its best memories hold the answer."
    if not _matches(candidates, hits, GOOD_MATCH):
        return "The best memory is not close to the question."
    if _is_about_another(candidates, hits[0], hits):
        return "The best memory may be about someone else."
    if _is_from_a_project(context, hits[0]):
        return "The best memory was said to a coding agent."
    if _names_another(candidates, hits):
        return "The best memory may be about another of the same kind."
    if _may_be_outdated(context, candidates, hits) or _afterthoughts(context, candidates, hits):
        return "Something later may replace the best memory."
    if len(_groups(hits)) > 1 and max(_read(context, candidates, hits).values()) < _READS_AS_AN_ANSWER:
        return "Several memories could be the answer, and none clearly is."
    return ""


def features(context: Context, candidates: Candidates, hits: Sequence[Hit], *, reads: bool = True) -> dict[str, float]:
    """Unless it `reads`, the cross-encoder is supposed to be undecided."""
    ranking, question, sureness = candidates.ranking, candidates.question, candidates.result.confidence
    r, pool = ranking.relevance, ranking.relevance.pool
    rows, _ = pool.rows_of(np.array([hit.memory.pk for hit in hits]))
    first, scores = rows[0], ranking.scores / max(ranking.scores.sum(), 1e-9)
    logits = np.array([*_read(context, candidates, hits).values()] if reads else [_READS_AS_AN_ANSWER])
    # What the same side said later, apart from what is quoted.
    in_time = np.argsort(np.lexsort((pool.ids, pool.seconds)))
    later = in_time > in_time[first]
    is_same_side, tells = np.array([each == pool.speakers[first] for each in pool.speakers]), r.tells > 0
    later &= is_same_side & tells & ~np.isin(np.arange(len(pool)), rows)
    rival = np.where(later, r.statement_closeness - r.statement_closeness[first], -4).max()
    alike = np.where(later, candidates.likeness - candidates.likeness[first], -3).max()
    missed = (r.held[rows].max(axis=0) == 0) & ~r.subject.is_speaker
    match = np.where(tells, r.statement_closeness + 3 * r.coverage(), -9)
    by_others = np.where(r.is_talk * ~is_same_side, match, -9).max()
    is_own, is_said_to_us = not r.is_talk[first], bool(r.is_prompt[first])
    is_present = is_said_to_us and not question.asks_past
    goes_on = (pool.conversation == pool.conversation[first]) & (pool.position <= pool.position[first] + 4)
    days = max(pool.now.timestamp() - pool.seconds[first], 0) / DAY
    return {
        "bias": 1.0,
        "answerable": _logit(sureness.answerable),
        "quoted_share": _logit(scores[rows].sum()),
        "first_share": _logit(scores[first]),
        "single_fact": _logit(candidates.needs.share(Need.FACT)),
        "not_a_list": -_logit(candidates.needs.share(Need.LIST) + candidates.needs.share(Need.SUM)),
        "cross_encoder": float(np.clip(logits.max(), -10, 6)) / 4,
        "cross_encoder_of_first": float(np.clip(logits[0], -10, 6)) / 4,
        "closeness": float(np.clip(r.statement_closeness[first], 0, 8)) / 2,
        "missed_share": float(r.subject.idf[missed].sum() / r.total_idf),
        "later_rival": float(np.clip(rival, -4, 1)) * is_own / 2,
        "later_shares_words": float((r.coverage() * later).max()) * is_own,
        "later_of_its_kind": float(np.clip(alike, -3, 1)) * is_said_to_us,
        "told_since": math.log1p(later.sum()) * is_said_to_us,
        "is_followed_up": float((later & goes_on).any()) * is_said_to_us,
        "age": math.log1p(days / 30) * is_present,
        "another_says_it_better": float(np.clip(by_others - max(match[rows][is_same_side[rows]]), -2, 3))
        * (not is_own),
        "tells_nothing": float(not tells[first] and not r.is_assistant[first] and not r.is_note[first]),
        "gives_no_number": float(question.asks_quantity and not r.has(Trait.NUMBERS)[rows].any()),
        "is_not_the_reply": float(question.asks_assistant and not r.is_assistant[rows].any()) * is_own,
        "outside_period": float(question.period is not None and not r.in_period[rows].any()) * is_own,
        "is_dialogue": float(r.is_talk[first]),
        "is_note": float(r.is_note[first]),
        "is_reply": float(r.is_assistant[first]),
        "asks_when_in_dialogue": float(question.asks_when and not is_own),
    }


def _answering(candidates: Candidates) -> list[Hit]:
    """Search's hits. A question stays with its reply, or if the user wants to know what they asked."""
    hits = candidates.result.hits
    if _ASKING.intersection(candidates.question.terms):
        return hits
    replies = {(hit.memory.conversation_id, hit.memory.position) for hit in hits[:SHORTLIST]}
    return [
        hit
        for hit in hits
        if (hit.memory.conversation_id, (hit.memory.position or 0) + 1) in replies or not _only_asks(hit)
    ]


def worth_quoting(context: Context, candidates: Candidates) -> list[Hit]:
    """Of search's best few, those that read as an answer, each cut to the paragraph that does."""
    question = candidates.question
    hits = recall.worth_quoting(context, question.text, recall.contenders(_answering(candidates)))
    hits = [replace(hit, excerpt=excerpts.paragraph_on(hit, question.terms)) for hit in hits]
    if len(groups := _groups(hits)) < 2:
        return hits
    logits = _read(context, candidates, hits)
    fits = [max(logits[hit.memory.pk] for hit in group) for group in groups]
    kept = [hit for group, fit in zip(groups, fits, strict=True) if fit >= max(fits) - _FAR_WORSE for hit in group]
    return [hit for hit in hits if hit in kept]


def _groups(hits: Sequence[Hit]) -> list[list[Hit]]:
    """Hits that belong together: versions of one fact, a message and its reply, or lines of a dialogue."""

    def belong(one: Memory, other: Memory) -> bool:
        is_a_turn = abs((one.position or 0) - (other.position or 0)) == 1 and one.role != other.role
        return (
            one.superseded_by_id == other.pk
            or other.superseded_by_id == one.pk
            or bool(one.conversation_id and one.conversation_id == other.conversation_id and is_a_turn)
            or bool(one.speaker and other.speaker)
        )

    groups: list[list[Hit]] = []
    for hit in hits:
        own = [group for group in groups if any(belong(hit.memory, each.memory) for each in group)]
        groups = [*(group for group in groups if group not in own), [*(each for group in own for each in group), hit]]
    return groups


def _read(context: Context, candidates: Candidates, hits: Sequence[Hit]) -> dict[int, float]:
    """The cross-encoder's logit for each."""
    question = candidates.question.text
    if unread := [hit for hit in hits if (question, hit.memory.pk) not in context.readings]:
        with context.stopwatch.stage("rerank"):
            logits = relevance_logits(question, [passage_text(hit.memory.speaker, hit.excerpt) for hit in unread])
        context.readings.update(zip(((question, hit.memory.pk) for hit in unread), map(float, logits), strict=True))
    return {hit.memory.pk: context.readings[question, hit.memory.pk] for hit in hits}


def closest(context: Context, candidates: Candidates) -> list[Hit]:
    """For a reply that says it is unsure. What is about someone else would mislead even so."""
    hits = worth_quoting(context, candidates)
    kept = [group for group in _groups(hits) if not all(_is_about_another(candidates, hit, hits) for hit in group)]
    hits = [hit for hit in hits if any(hit in group for group in kept)]
    if not (hits and _matches(candidates, hits, FAIR_MATCH)):
        return []
    shown = {hit.memory for hit in hits}
    return [*hits, *(hit for hit in _afterthoughts(context, candidates, hits) if hit.memory not in shown)]


def best_quote(context: Context, candidates: Candidates) -> Quote:
    is_worth_reading = candidates.result.confidence.overall >= _WORTH_READING
    hits = recall.contenders(_answering(candidates)) if is_worth_reading else []
    if hits:
        found = features(context, candidates, hits, reads=False)
        if min(found["later_rival"], found["later_of_its_kind"]) > 0 and not candidates.question.asks_earlier:
            return Quote(hits, 0.0, "Something later reads more like the answer than the best memory does.")
        unread = _probability(found)
        if unread + _GAIN_BY_READING < context.policy.confident:  # most questions end here, which saves much time
            return Quote(hits, unread)
        hits = worth_quoting(context, candidates)
    if reason := doubt(context, candidates, hits):
        return Quote(hits, 0.0, reason)
    return Quote(hits, _probability(features(context, candidates, hits)))


def _probability(found: dict[str, float]) -> float:
    return 0.5 + math.tanh(sum(weight * found[name] for name, weight in served_weights()["quote"].items()) / 2) / 2
