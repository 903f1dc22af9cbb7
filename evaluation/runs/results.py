"""From a run's questions to its figures."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db import transaction
from django.utils import timezone

from evaluation import statistics
from evaluation.models import Run, ScoredQuestion
from evaluation.statistics import Estimate

_CEILING = re.compile(r"precision@\d+_ceiling")
UNBOUNDED = ("tokens", "tokens_at_level_3", "ms", "gate_ms")  # all else lies between 0 and 1


@dataclass(frozen=True)
class Result:
    rows: list[ScoredQuestion]
    digest: str
    questions: int  # that count towards its main figures
    metrics: dict[str, float | None] = field(default_factory=dict)  # beside those that follow from the rows
    policy: dict[str, Any] = field(default_factory=dict)
    confusions: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def estimates(rows: Sequence[ScoredQuestion]) -> dict[str, Estimate]:
    """Each metric, over the questions that have it."""

    def column(name: str) -> list[float]:
        return [row.metrics[name] for row in rows if name in row.metrics]

    def histories(name: str) -> list[str]:
        return [row.history for row in rows if name in row.metrics]

    def share(part: str, whole: str) -> Estimate:
        return statistics.ratio(column(part), column(whole), histories(whole))

    names = dict.fromkeys(name for row in rows for name in row.metrics)
    found = {
        name: statistics.mean(column(name), histories(name)).within(0, math.inf)
        if name in UNBOUNDED
        else statistics.share(column(name), histories(name))
        for name in names
    }
    if "precision@5_ceiling" in found:  # of the means, so that the three figures agree
        found["precision@5_of_ceiling"] = share("precision@5", "precision@5_ceiling").within(0, 1)
    if sum(column("tokens_at_level_3")):
        used = share("tokens", "tokens_at_level_3")
        used = used.within(0, max(used.value, 1))
        found["tokens_saved"] = Estimate(*(1 - end for end in (used.value, used.high, used.low) if end is not None))
    return found


def figures(rows: Sequence[ScoredQuestion], found: dict[str, Estimate]) -> dict[str, float]:
    values = {name: each.value for name, each in found.items()}
    if times := [row.metrics["ms"] for row in rows if "ms" in row.metrics]:
        values["p50_ms"], values["p95_ms"] = np.percentile(times, [50, 95]).tolist()
    if levels := [row.level for row in rows if row.level]:
        values |= {f"level_{level}": levels.count(level) / len(levels) for level in (1, 2, 3)}
    return rounded(values)


def intervals(found: dict[str, Estimate]) -> dict[str, list[float]]:
    """A ceiling has none: it is a fact about the set."""
    return {
        name: [round(each.low, 4), round(each.high, 4)]
        for name, each in found.items()
        if each.low is not None and each.high is not None and not _CEILING.fullmatch(name)
    }


def by_category(rows: Sequence[ScoredQuestion]) -> dict[str, dict[str, float]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.category].append(row)
    return {name: {"questions": len(own), **figures(own, estimates(own))} for name, own in sorted(groups.items())}


def rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(float(value), 4) for name, value in values.items()}


@transaction.atomic
def save_result(*, run: Run, result: Result, versions: dict[str, str]) -> None:
    """Unless it was cancelled or deleted at the last moment."""
    found, categories = estimates(result.rows), by_category(result.rows)
    is_wanted = Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING).update(
        status=Run.Status.DONE,
        stage="",
        progress=1,
        finished_at=timezone.now(),
        encoder=versions["encoder"],
        versions=versions | {"set": result.digest[:12]},
        digest=result.digest,
        policy=result.policy,
        questions=result.questions,
        metrics=figures(result.rows, found) | result.metrics,
        intervals=intervals(found),
        samples=Counter(name for row in result.rows for name in row.metrics),
        by_category=categories,
        categories={name: own["recall@5"] for name, own in categories.items() if "recall@5" in own},
        confusions=result.confusions,
        warnings=result.warnings,
    )
    if is_wanted:
        for row in result.rows:
            row.run = run
        ScoredQuestion.objects.bulk_create(result.rows, batch_size=200)
