"""Judges whether a text is about a subject that may be named in other words: "my car", "I drive a Skoda".

The model is logistic. `manage.py fit_forgetting` fits its weights, which are in `meaning.json`.
"""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rapidfuzz import fuzz, process

from inference.reranker import relevance_logits
from memories.deletion.candidates import Candidate
from memories.deletion.clauses import held_terms, is_question
from memories.deletion.subjects import FIRST_PERSON, Subject, areas_of
from memories.models import Statement
from nlp.terms import query_terms, words

WEIGHTS = Path(__file__).with_name("meaning.json")
_UNREAD_LOGIT = -11.0  # about the lowest that the cross-encoder gives
_SHORTLIST = 30  # texts that the cross-encoder reads, both of those with the words and of those without

# In log-odds.
_TICKED, _TICKED_ALONE, _TICKED_BY_WORDS, _LISTED, _LISTED_ALONE = 0.5, -0.5, -2.0, -1.5, -3.0
_WITH_A_TICKED = -1.0  # for another clause of a memory that is ticked
_TICKED_BY_VERBS = -1.0  # for a memory with the words of a subject such as "where I live"
_MARGIN = 2.5  # behind the best match by meaning, from which one is only listed
_TELLS = 0.35  # the least weight of a text that is ticked by meaning, unless it is clearly the best
_LEAD = 1.0  # over the next best, for a weak match to be ticked where there is no other
_MAX_DOUBTFUL, _MIN_DOUBTFUL = 8, 3  # the latter where all are long shots


@dataclass(frozen=True)
class Match:
    candidate: Candidate
    score: float  # above 0 it is more likely than not
    is_read: bool = True  # by the cross-encoder


@dataclass(frozen=True)
class Verdict:
    ticked: set[int]
    doubtful: set[int]
    clauses: Sequence[Candidate] = ()  # of either, those on the subject


def is_named_in(subject: Subject, text: str) -> bool:
    """Whether the text has the very phrase, such as "my rent", and not just its stems, as "We rented skis" does."""
    said, phrase = f" {' '.join(words(text))} ", " ".join(words(subject.bare))
    return any(f" {owner} {phrase} " in said for owner in ("my", "our", "the"))


def features(subject: Subject, candidate: Candidate) -> dict[str, float]:
    """All but the cross-encoder's logit, which costs far more."""
    text, said, own = candidate.text, words(candidate.text), query_terms(candidate.text)
    areas = areas_of(text, subject.encoder.name, candidate.vector)
    same_area, closeness = float(subject.areas @ areas), subject.closeness(candidate.vector)
    named, names_area = float(subject.named_areas @ areas), bool(subject.named_areas.any())
    share = len(held_terms(text, subject.terms)) / max(len(subject.terms), 1)
    has_words = bool(subject.terms) and subject.terms <= set(own)
    spelling = min((_spelling(term, own) for term in subject.terms), default=0)
    is_anothers = bool(candidate.about) and not held_terms(subject.text, query_terms(candidate.about))
    is_mine = not FIRST_PERSON.isdisjoint(said)
    label = "/".join(filter(None, (candidate.kind, candidate.topic)))
    return {
        "closeness": closeness,
        "closeness_without_area": closeness * (1 - float(subject.areas.max())),
        "same_area": same_area,
        "in_named_area": named,
        "log_in_named_area": math.log(named + 0.003) * names_area,
        "names_area": names_area,
        "log_same_area": math.log(same_area + 0.003),
        "other_area": float(subject.areas.max() * areas.max()) * (subject.areas.argmax() != areas.argmax()),
        "same_topic": subject.tags.get(label, 0) ** 0.5,
        "share_of_terms": share,
        "some_terms": 0 < share < 1 and not subject.is_clause,  # the bank password, for "the wifi password"
        "has_words": has_words,
        "has_words_of_clause": has_words and subject.is_clause,
        "has_words_as_written": has_words and set(words(subject.topic)) - FIRST_PERSON - {"the"} <= set(said),
        "has_phrase": is_named_in(subject, text),
        "has_phrase_of_mine": is_mine and is_named_in(subject, text),
        "misspelt": share < 1 and spelling >= 80,
        "mine": subject.is_personal and is_mine and not candidate.about,
        "anothers": is_anothers * (1 - subject.is_a_person),
        "anothers_for_mine": is_anothers * (1 - subject.is_a_person) * subject.is_personal,
        "anothers_in_area": is_anothers * (1 - subject.is_a_person) * subject.is_personal * same_area,
        "mine_for_anothers": subject.is_anothers and not candidate.about and share < 1,
        "weight": candidate.weight,
        "question": is_question(text),
        "is_clause": subject.is_clause,
        "is_bare": not subject.has_a_sense,
        "terms_of_subject": min(len(subject.terms), 3),
        **{kind: candidate.weight * (candidate.kind == kind) for kind in Statement.Kind.values},
    }


def _spelling(term: str, terms: Sequence[str]) -> float:
    best = process.extractOne(term, [each for each in terms if each[0] == term[0]], scorer=fuzz.ratio)
    return best[1] if best and len(term) > 3 else 0


def question_of(subject: Subject) -> str:
    return f"{subject.text}?" if subject.is_clause else f"what is {subject.text}?"


def with_logits(described: Sequence[dict[str, float]], logits: Sequence[float]) -> list[dict[str, float]]:
    """Adds the cross-encoder's logits, and how far each text is behind the best that tells something."""
    rows = [
        each | {"logit": logit, "logit_for_named_area": logit * each["names_area"]}
        for each, logit in zip(described, logits, strict=True)
    ]
    told = [each for each in rows if each["weight"] >= _TELLS and not each["question"]] or rows
    best = {name: max((each[name] for each in told), default=0) for name in ("logit", "closeness", "same_area")}
    return [each | {f"{name}_behind": max(top - each[name], 0) for name, top in best.items()} for each in rows]


def weighted(weights: Mapping[str, float], row: Mapping[str, float]) -> float:
    return weights["bias"] + sum(weights[name] * value for name, value in row.items())


@cache
def _weights() -> dict[str, float]:
    return json.loads(WEIGHTS.read_text())


def score(subject: Subject, candidates: Sequence[Candidate]) -> list[Match]:
    weights, described = _weights(), [features(subject, each) for each in candidates]
    scores = [weighted(weights, each) for each in described]
    best = sorted(range(len(candidates)), key=lambda at: -scores[at])
    # Texts with the words must not crowd out those that have only the meaning.
    read = [at for side in (0, 1) for at in [at for at in best if described[at]["has_words"] == side][:_SHORTLIST]]
    logits = dict(zip(read, relevance_logits(question_of(subject), [candidates[at].text for at in read]), strict=True))
    rows = with_logits(described, [float(logits.get(at, _UNREAD_LOGIT)) for at in range(len(candidates))])
    return [Match(each, weighted(weights, rows[at]), at in logits) for at, each in enumerate(candidates)]


def _best_of_each(matches: Sequence[Match]) -> dict[int, Match]:
    return {each.candidate.memory_id: each for each in sorted(matches, key=lambda each: each.score)}


def _other_senses(subject: Subject, matches: Sequence[Match], worded: Collection[int]) -> set[int]:
    """Those that have the words, yet tell of something else: for "where I live", a live band or a sister's home."""
    best = _best_of_each([each for each in matches if each.candidate.memory_id in worded])
    if subject.is_clause:  # its words prove nothing, so a memory that was not even read is only listed
        return {pk for pk in worded if pk not in best or best[pk].score < _TICKED_BY_VERBS}
    holding = {each.candidate.memory_id for each in matches if held_terms(each.candidate.text, subject.terms)}
    named = {each.candidate.memory_id for each in matches if is_named_in(subject, each.candidate.text)}
    read = {pk: each for pk, each in best.items() if each.is_read}  # being left unread says nothing of the sense
    weak = {pk for pk, each in read.items() if each.score < _TICKED_BY_WORDS and not each.candidate.is_reply}
    return (weak & holding) - named if subject.has_a_sense else set()


def _meant(subject: Subject, best: Mapping[int, Match], *, is_alone: bool) -> set[int]:
    """`is_alone`: nothing that was told has the words. A question or a reply only refers to a fact, so is no match."""
    scores = {
        pk: each.score
        for pk, each in best.items()
        if not (each.candidate.is_reply or is_question(text := each.candidate.text) or subject.is_only_spelt_like(text))
    }
    first, second, *_ = [*sorted(scores.values(), reverse=True), -math.inf, -math.inf]
    is_clear = is_alone and first >= max(_TICKED_ALONE, second + _LEAD)
    least = max(first - _MARGIN, _TICKED)
    return {
        pk
        for pk, each in scores.items()
        if (each >= least and best[pk].candidate.weight >= _TELLS) or (is_clear and each == first)
    }


def _echoes(best: Mapping[int, Match], ticked: Collection[int]) -> set[int]:
    """Replies on the subject that repeat most of a ticked clause, though nothing links them to it."""
    told = [set(query_terms(best[pk].candidate.text)) for pk in ticked if pk in best]
    return {
        pk
        for pk, each in best.items()
        if each.candidate.is_reply
        and each.score >= _LISTED
        and any(len(held_terms(each.candidate.text, terms)) > max(len(terms) / 2, 1) for terms in told)
    }


def judge(subject: Subject, matches: Sequence[Match], worded: Collection[int]) -> Verdict:
    """`worded` has the ids of all the memories with the subject's words, whether they were scored or not."""
    sure = set(worded) - _other_senses(subject, matches, worded)
    told = [each for each in matches if not (each.candidate.is_reply or is_question(each.candidate.text))]
    best = _best_of_each(matches) | _best_of_each(told)  # a question is nearer to the subject than its answer is
    others = {pk: each for pk, each in best.items() if pk not in worded}
    is_alone = not any(each.candidate.memory_id in sure for each in told)
    is_rare_word = not (subject.has_a_sense or subject.has_an_area or is_alone)  # as a name typed in lower case is
    is_name = is_rare_word or subject.is_name(each.candidate.text for each in matches)
    ticked = sure | (set() if is_name else _meant(subject, others, is_alone=is_alone))
    ticked |= _echoes(best, ticked)
    least, most = (_LISTED, _MAX_DOUBTFUL) if ticked else (_LISTED_ALONE, _MIN_DOUBTFUL)
    near = sorted((pk for pk in others if pk not in ticked and best[pk].score >= least), key=lambda pk: -best[pk].score)
    doubtful = {*worded, *near[:most]} - ticked
    clauses = [
        each.candidate
        for each in matches
        if (pk := each.candidate.memory_id) in ticked or pk in doubtful
        if (each is best[pk] and pk not in worded)
        or (each.score >= _WITH_A_TICKED and not (is_name or each.candidate.shares_vector))
    ]
    return Verdict(ticked, doubtful, clauses)
