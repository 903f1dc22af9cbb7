"""Runs of choices that are right or wrong: of a route, a level, a domain or a tool."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from core.cleaning import clean_text
from evaluation.datasets.types import digest_of
from evaluation.metrics import rounded
from evaluation.models import Run, ScoredQuestion
from evaluation.runs.results import Result, current_versions, save_result

_MAX_LABELS = 24  # nobody reads a larger confusion matrix


@dataclass(frozen=True)
class Choice:
    """Each aspect in `expected` scores 1 if `chosen` agrees: as `ASPECT_accuracy`, or for `tool` as `tool@1`."""

    text: str
    expected: Mapping[str, str]  # by aspect, such as {"level": "3", "domain": "code"}; leave out what has no label
    chosen: Mapping[str, str]
    scores: Mapping[str, float] = field(default_factory=dict)  # any others, such as `tool@5` and `ms`
    category: str = ""


@transaction.atomic
def record(
    *,
    kind: str,
    dataset: str,
    choices: Sequence[Choice],
    strategy: str = "default",
    settings: Mapping[str, Any] | None = None,
) -> Run:
    """Saves a finished run. Two runs on the same texts, in the same order, can be compared."""
    run = Run.objects.create(kind=kind, dataset=clean_text(dataset)[:255], strategy=strategy, status=Run.Status.RUNNING)
    save_result(run=run, result=result_of(choices, settings or {}), versions=current_versions())
    run.refresh_from_db()
    return run


def result_of(choices: Sequence[Choice], settings: Mapping[str, Any]) -> Result:
    rows = [_row(number, choice) for number, choice in enumerate(choices)]
    digest = digest_of([row.text for row in rows])
    return Result(rows, digest, len(rows), policy=dict(settings), confusions=_confusions(rows))


def _row(number: int, choice: Choice) -> ScoredQuestion:
    expected = {aspect: clean_text(str(label)) for aspect, label in choice.expected.items()}
    chosen = {aspect: clean_text(str(choice.chosen.get(aspect, "none"))) for aspect in expected}
    right = {
        "tool@1" if aspect == "tool" else f"{aspect}_accuracy": chosen[aspect] == label
        for aspect, label in expected.items()
    }
    return ScoredQuestion(
        number=number,
        text=clean_text(choice.text),
        category=clean_text(choice.category)[:255],
        metrics=rounded({**right, **choice.scores}),
        details={"expected": expected, "chosen": chosen},
    )


def _confusions(rows: Sequence[ScoredQuestion]) -> dict[str, dict[str, dict[str, int]]]:
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in rows:
        for aspect, label in row.details["expected"].items():
            counts[aspect][label][row.details["chosen"][aspect]] += 1
    return {
        aspect: {label: dict(chosen) for label, chosen in table.items()}
        for aspect, table in counts.items()
        if len(set(table).union(*table.values())) <= _MAX_LABELS
    }
