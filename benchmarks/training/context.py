"""Fits the context builder's two models, and level 2's estimate that a quote is the whole answer."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from evaluation.corpus_loader import CachingEncoder, StoredHistory
from evaluation.datasets.types import LabelledQuestion
from evaluation.fitting import fit_logistic
from evaluation.progress import tracked
from inference.classifier import SHIPPED_ENCODER, read_labelled
from inference.runtime import Floats
from memories.models import Memory
from routing.context import candidates
from routing.context.needs import NEEDS, Need
from routing.levels import quoting, recall
from routing.types import Context

_REQUESTS = ("request", "general")  # the categories that ask for no memory
_PAIRS = Path(__file__).with_name("request_pairs.txt")  # model-written: a request, and a statement that bears on it
_GROUPS = Path(__file__).with_name("question_pairs.txt")  # model-written: questions, and statements that answer such
_ORDINARY = 15  # general messages asked of each history of one person, for which nothing is needed
_MISLEADING = 4  # a wrong quote from a life is mostly a stale one, and counts as this many
_PENALTY = {"asked": 1.0, "unasked": 1.0, "quote": 2.0}
# The ranker was fitted on questions. It and the whole passage would hide a taste that is let slip among other things.
_FOR_QUESTIONS = """
    search search_rank search_for_several several event_for_several passage search_for_prompt search_rank_for_prompt
    age amount in_period dialogue assistant_asked_for
""".split()
# Features overlap, so a free fit can give one the wrong sign and make up for it elsewhere.
_NEVER_HURT = """
    search statement statement_if_it_tells passage next_message conversation coverage keyword names_its_subject tells
    preference_for_advice health_for_advice likeness prompt_tells amount in_period assistant_asked_for
    answerable quoted_share first_share single_fact not_a_list cross_encoder cross_encoder_of_first closeness
""".split()
_NEVER_HELP = """
    search_rank statement_rank only_asks general message_length outdated later_of_its_kind told_since
    missed_share later_rival later_shares_words is_followed_up age another_says_it_better tells_nothing gives_no_number
    is_not_the_reply outside_period
""".split()


@dataclass(frozen=True)
class Example:
    model: str
    dataset: str
    columns: Mapping[str, ArrayLike]
    labels: ArrayLike


def _examples_of(store: StoredHistory, question: LabelledQuestion, ids: Mapping[str | None, int]) -> Iterator[Example]:
    context = Context(store.scope, started=store.history.now)
    evidence, is_request = {ids[name] for name in question.evidence}, question.category in _REQUESTS
    needs = recall.needs_of(context, question.text)
    found = candidates.gather(context, question.text, needs.choose(is_asked=False) if is_request else Need.FACT)
    if found is None or found.question.is_only_a_period:
        return
    is_needed = np.isin(found.ranking.relevance.pool.ids, list(evidence))
    if is_request or evidence:
        yield Example("unasked" if is_request else "asked", store.dataset, candidates.features(found), is_needed)
    hits = quoting.worth_quoting(context, found)
    if not (is_request or quoting.doubt(context, found, hits)):
        is_whole = bool(evidence) and evidence <= {hit.memory.pk for hit in hits}
        yield Example("quote", store.dataset, quoting.features(context, found, hits), [is_whole])


def examples(stores: Sequence[StoredHistory]) -> list[Example]:
    general = [text for text, _ in read_labelled(NEEDS.folder, (Need.GENERAL,))]
    found = []
    for store in tracked(stores, "Observing", "histories"):
        ids = dict(Memory.objects.filter(owner=store.scope.user).values_list("external_id", "pk"))
        questions = list(store.history.chat_questions)
        if any(each.category in _REQUESTS for each in questions):
            drawn = random.Random(store.history.name).sample(general, _ORDINARY)
            questions += [LabelledQuestion(text, frozenset(), "general") for text in drawn]
        found += [example for question in questions for example in _examples_of(store, question, ids)]
    return found


def fit(observed: Sequence[Example]) -> dict[str, dict[str, float]]:
    """A set's weight is the square root of its size, so that a large one does not decide alone."""
    by_model = defaultdict(list)
    for example in observed:
        by_model[example.model].append(example)
    weights = {}
    for name, own in by_model.items():
        names = [column for column in own[0].columns if name != "unasked" or column not in _FOR_QUESTIONS]
        sizes = Counter(each.dataset for each in own)
        table = np.vstack([np.column_stack([each.columns[column] for column in names]) for each in own])
        labels = np.concatenate([each.labels for each in own])
        shares = np.concatenate([np.full(np.size(each.labels), sizes[each.dataset] ** -0.5) for each in own])
        if name == "quote":
            shares *= np.where(np.array([each.dataset == "lives" for each in own]) & ~labels, _MISLEADING, 1)
        penalty = np.array([_PENALTY[name] * (column != "bias") for column in names])
        bounds = [(0 if column in _NEVER_HURT else None, 0 if column in _NEVER_HELP else None) for column in names]
        fitted = fit_logistic(table, labels, shares / shares.mean(), penalty, bounds)
        weights[name] = {column: weight for column, weight in zip(names, fitted, strict=True) if weight}
    return weights


def _ridge(queries: Floats, statements: Floats, penalty: float) -> dict[str, Floats]:
    centre = queries.mean(axis=0)
    inputs, outputs = queries - centre, statements - statements.mean(axis=0)
    matrix = np.linalg.solve(inputs.T @ inputs + penalty * np.eye(len(centre)), inputs.T @ outputs)
    return {"centre": centre, "matrix": matrix.astype(np.float16)}


def _pairs(path: Path) -> list[list[str]]:
    return [line.split(" | ") for line in path.read_text("utf-8").splitlines()]


def fit_advice() -> dict[str, Floats]:
    """From a request's vector to that of a statement that bears on it."""
    requests, statements = map(CachingEncoder(SHIPPED_ENCODER).encode_passages, zip(*_pairs(_PAIRS), strict=True))
    return _ridge(requests, statements, 10)


def fit_answers() -> dict[str, Floats]:
    """From a question's vector to the mean of the statements that answer such questions."""
    encode = CachingEncoder(SHIPPED_ENCODER).encode_passages
    groups = [[encode(side.split("; ")) for side in pair] for pair in _pairs(_GROUPS)]
    means = [np.tile(statements.mean(axis=0), (len(questions), 1)) for questions, statements in groups]
    return _ridge(np.vstack([questions for questions, _ in groups]), np.vstack(means), 1)
