"""Runs that score what a strategy finds, or what chat finds behind a gate."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from accounts.models import User
from evaluation import metrics, runner
from evaluation.datasets.types import Dataset
from evaluation.models import Run, ScoredQuestion
from evaluation.progress import tracked
from evaluation.runner import Query, ids_of
from evaluation.runs.results import Result, blank_rows, found_for
from memories.retrieval.confidence import SHORTLIST
from memories.retrieval.pipeline import Hit
from memories.retrieval.ranker import Ranker
from routing import gates, router
from routing.levels import recall
from routing.policy import served_policy
from routing.types import Context, RouteRequest


def score(run: Run, dataset: Dataset, queries: Sequence[Query], rankers: Mapping[User, Ranker]) -> Result:
    """No language model is called. As in a chat with a model, one search serves every level."""
    is_gate, policy = run.kind == Run.Kind.GATES, served_policy()
    policy = replace(policy, gate=run.strategy) if is_gate else replace(policy, strategy=run.strategy)
    measure = _measure_gate if is_gate else _measure_strategy
    rows, stage = blank_rows(dataset), f"{dataset.name}, {'the gate ' * is_gate}{run.strategy}"
    rankings = [
        ids_of(measure(row, query, query.context(policy, rankers[query.scope.user])))
        for row, query in zip(rows, tracked(queries, stage, "questions"), strict=True)
    ]
    relevant = [query.relevant for query in queries]
    for row, scores in zip(rows, metrics.ranking_scores(relevant, rankings), strict=True):
        row.metrics = scores | metrics.rounded(row.metrics)
    answerable, overall = np.array([*map(bool, relevant)]), {}
    if not is_gate:
        confidence = np.array([row.details["confidence"] for row in rows])
        right = np.array([not ids.isdisjoint(own[:SHORTLIST]) for ids, own in zip(relevant, rankings, strict=True)])
        overall = metrics.calibration(confidence, right, answerable, policy.confident)
    return Result(rows, dataset.digest, int(answerable.sum()), overall, asdict(policy), warnings=dataset.warnings)


def _measure_strategy(row: ScoredQuestion, query: Query, context: Context) -> Sequence[Hit]:
    """Fills in the row, and returns the hits to score."""
    started = time.perf_counter()
    search = recall.retrieve(context, query.text, runner.DEPTH)  # the context caches it for the two answers
    ms = (time.perf_counter() - started) * 1000
    answer = runner.ask(query, context).answer
    forced = runner.ask(query, replace(context, policy=replace(context.policy, auto_level=False))).answer
    row.level, row.found = answer.level, found_for(row, search.hits, forced.considered)
    row.metrics = {"ms": ms, "tokens": answer.tokens_used, "tokens_at_level_3": forced.tokens_used}
    row.metrics |= metrics.given_scores(query.relevant, ids_of(forced.considered))
    row.details["confidence"] = round(search.confidence.overall, 4)
    return search.hits


def _measure_gate(row: ScoredQuestion, query: Query, context: Context) -> Sequence[Hit]:
    request = RouteRequest(query.text, has_model=True, is_private=True)
    decision, started = router.decide(context, request), time.perf_counter()
    gates.decide(context, request, decision)  # only to time the gate alone
    gate_ms = (time.perf_counter() - started) * 1000
    response = runner.ask(query, context, as_chat=True)
    row.found = found_for(row, response.given, response.given)
    row.metrics = {"ms": response.ms, "gate_ms": gate_ms, "retrieval_rate": response.searched}
    return response.given
