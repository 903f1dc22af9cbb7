"""Runs that score what is found: by a strategy, or through a gate."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from evaluation import strategies
from evaluation.corpus_loader import Staged
from evaluation.datasets.types import Dataset, LabelledQuestion
from evaluation.runs.results import Result, rounded
from evaluation.runs.rows import blank_rows, found_for
from evaluation.strategies import Outcome
from memories.retrieval.pipeline import Hit
from memories.retrieval.ranker import Ranker
from routing import ambient, gates, router
from routing.levels import material
from routing.levels.material import Material
from routing.policy import Policy
from routing.types import Context

RankerFor = Callable[[Staged], Ranker]


def score_strategy(dataset: Dataset, stores: Sequence[Staged], strategy: str, ranker_for: RankerFor) -> Result:
    outcomes = strategies.ask_all(stores, strategy, ranker_for)
    result = _result(dataset, outcomes, strategies.policy_of(strategy))
    for row, outcome in zip(result.rows, outcomes, strict=True):
        row.details["confidence"] = round(outcome.confidence, 4)
    return replace(result, metrics={**rounded(strategies.confidence_metrics(outcomes))})


def score_gate(dataset: Dataset, stores: Sequence[Staged], gate: str, ranker_for: RankerFor) -> Result:
    policy = replace(strategies.policy_of("default"), gate=gate)
    asked = strategies.rehearsals(stores, f"the gate {gate}", policy, ranker_for)
    return _result(dataset, [_through_the_gate(*each) for each in asked], policy)


def _through_the_gate(context: Context, question: LabelledQuestion) -> Outcome:
    asked = gates.Question(question.text, question.text, router.decide(context, question.text), may_be_cached=False)
    started = time.perf_counter()
    verdict = gates.GATES[context.policy.gate](context, asked)
    decided = time.perf_counter()
    hits = _let_in(context, verdict)
    milliseconds = (time.perf_counter() - started) * 1000
    measures = {"gate_ms": (decided - started) * 1000, "retrieval_rate": float(verdict.retrieve)}
    return Outcome(question, strategies.names_of(hits), 0, milliseconds, hits, hits, measures=measures)


def _let_in(context: Context, verdict: gates.Verdict) -> Sequence[Hit]:
    """What a chat turn then quotes, or gives to the model."""
    if not verdict.retrieve:
        return ()
    if not verdict.is_asked:
        return ambient.relevant(context, verdict.query).hits
    answer = strategies.answered(context, verdict.query)
    if answer.level < 3:
        return answer.sources
    if not verdict.expanded:
        return answer.considered
    return material.joined(Material(answer.considered), material.for_question(context, verdict.expanded)).hits


def _result(dataset: Dataset, outcomes: Sequence[Outcome], policy: Policy) -> Result:
    rows = blank_rows(dataset)
    for row, outcome, scores in zip(rows, outcomes, strategies.scores_of(outcomes), strict=True):
        row.level, row.found = outcome.level, found_for(row, outcome.hits, outcome.given)
        row.metrics = scores | rounded(outcome.measures | {"ms": outcome.milliseconds})
    questions = sum(bool(row.evidence) for row in rows)
    return Result(rows, dataset.digest, questions, policy=asdict(policy), warnings=dataset.warnings)
