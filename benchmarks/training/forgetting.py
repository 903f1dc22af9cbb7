"""Fits the weights of `memories.deletion.meaning` with no database.

It learns from `forgetting_cases.txt`, and from the tests' cases up to the line that starts their unseen part.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from inference.encoder import Encoder
from inference.reranker import relevance_logits
from memories.deletion import candidates, meaning
from memories.deletion.candidates import Candidate
from memories.deletion.subjects import Subject
from memories.indexing import entries
from memories.models import Memory
from nlp.terms import query_terms

CASES = Path(__file__).with_name("forgetting_cases.txt")
_TEST_CASES = Path(__file__).parents[2] / "tests" / "memories" / "forget_cases.txt"
_READ = 8  # of the nearest that are not marked, for each wording
_C = 1.0


@dataclass
class Case:
    person: str
    wordings: list[str]
    marked: dict[str, list[str]] = field(default_factory=lambda: {"+": [], "?": [], "-": []})


@dataclass(frozen=True)
class Trial:
    """One wording, against all of its person's memories."""

    person: str
    subject: Subject
    rows: Sequence[tuple[Candidate, dict[str, float]]]
    related: set[int]
    allowed: set[int]
    worded: set[int]


def read_cases() -> list[Case]:
    cases, person = list[Case](), ""
    tuned_on = _TEST_CASES.read_text("utf-8").partition("\n=")[0]
    for line in f"{CASES.read_text('utf-8')}\n@ the tests' cases\n{tuned_on}".splitlines():
        mark, texts = line[:1], line[2:].split(" | ")
        if mark == "@":
            person = line[2:]
        elif mark == ">":
            cases.append(Case(person, texts))
        elif mark in ("+", "?", "-"):
            cases[-1].marked[mark] += texts
    return cases


@cache
def logit_of(question: str, text: str) -> float:
    return float(relevance_logits(question, [text])[0])


def trials(cases: Sequence[Case], encoder: Encoder) -> Iterator[Trial]:
    for person in dict.fromkeys(case.person for case in cases):
        own = [case for case in cases if case.person == person]
        texts = dict.fromkeys(text for case in own for marked in case.marked.values() for text in marked)
        ids = {text: pk for pk, text in enumerate(texts, 1)}
        stored = entries.prepare([Memory(pk=pk, content=text) for text, pk in ids.items()], encoder)
        for case in own:
            for wording in case.wordings:
                yield _trial(case, Subject(wording, wording, encoder), stored, ids)


def _trial(case: Case, subject: Subject, stored: Sequence[entries.Entries], ids: dict[str, int]) -> Trial:
    related, allowed = ({ids[text] for text in case.marked[mark]} for mark in "+?")
    worded = {pk for text, pk in ids.items() if subject.terms and subject.terms <= set(query_terms(text))}
    passages = {
        each.memory.pk: list(zip(each.spans, each.vectors, strict=True)) for each in stored if each.vectors is not None
    }
    nearest = sorted(passages, key=lambda pk: -float(passages[pk][0][1] @ subject.directions[-1]))
    read = {*nearest[:_READ], *related, *worded}
    found = [
        candidate
        for each in stored
        if each.memory.pk in read
        for candidate in candidates.of_memory(subject, each.memory, each.statements, passages[each.memory.pk])
    ]
    logits = [logit_of(meaning.question_of(subject), each.text) for each in found]
    rows = meaning.with_logits([meaning.features(subject, each) for each in found], logits)
    return Trial(case.person, subject, list(zip(found, rows, strict=True)), related, allowed, worded)


def _labelled(trial: Trial) -> Iterator[tuple[dict[str, float], bool]]:
    """Labels are by memory, so of a related one only the clause that the cross-encoder prefers is used."""
    best = {each.memory_id: row for each, row in sorted(trial.rows, key=lambda pair: pair[1]["logit"])}
    for candidate, row in trial.rows:
        pk = candidate.memory_id
        if pk not in trial.allowed and (pk not in trial.related or row is best[pk]):
            yield row, pk in trial.related


def fit(fitted_on: Sequence[Trial]) -> dict[str, float]:
    rows, labels = zip(*(pair for trial in fitted_on for pair in _labelled(trial)), strict=True)
    values = np.array([list(row.values()) for row in rows], dtype=float)
    centre, scale = values.mean(axis=0), np.maximum(values.std(axis=0), 0.5)  # so that rare signs stay modest
    model = LogisticRegression(C=_C, max_iter=1000)
    model.fit((values - centre) / scale, labels)
    weights = model.coef_[0] / scale
    named = {"bias": model.intercept_[0] - weights @ centre, **dict(zip(rows[0], weights, strict=True))}
    return {name: round(float(weight), 4) for name, weight in named.items()}


def ticked_in(trial: Trial, weights: dict[str, float]) -> set[int]:
    matches = [meaning.Match(candidate, meaning.weighted(weights, row)) for candidate, row in trial.rows]
    return meaning.judge(trial.subject, matches, trial.worded).ticked


def cross_validate(everything: Sequence[Trial]) -> Counter[str]:
    """Each person is judged with weights that were fitted on the others."""
    counts = Counter[str]()
    for person in dict.fromkeys(trial.person for trial in everything):
        weights = fit([trial for trial in everything if trial.person != person])
        for trial in (trial for trial in everything if trial.person == person):
            ticked = ticked_in(trial, weights)
            missed, wrong = bool(trial.related - ticked), bool(ticked - trial.related - trial.allowed)
            counts.update(wordings=1, exact=not (missed or wrong), related_unticked=missed, unrelated_ticked=wrong)
    return counts
