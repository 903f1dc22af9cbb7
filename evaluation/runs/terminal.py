"""What `evaluate` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from django.forms import model_to_dict

from evaluation.models import Run
from evaluation.runs import presentation
from evaluation.runs.comparison import Comparison
from evaluation.runs.presentation import MAIN, shown, with_interval
from evaluation.verdicts import Verdict

_RANKING = ["recall@1", "recall@5", "recall@10", "mrr", "ndcg@10", "p50_ms"]
_COST = ["precision@5", "precision@5_ceiling", "given_precision", "given_recall", "tokens", "tokens_saved"]
_OF_THE_JOB = ["source", "upload", "stage", "progress", "error", "alive_at", "finished_at"]


def as_json(runs: Sequence[Run], comparisons: Sequence[Comparison], verdicts: Sequence[Verdict]) -> dict[str, Any]:
    compared = [
        {
            "dataset": each.baseline.dataset,
            "baseline": each.baseline.strategy,
            "candidate": each.candidate.strategy,
            "metrics": {name: asdict(paired) for name, paired in each.metrics.items()},
        }
        for each in comparisons
    ]
    more = {"comparisons": compared, "hypotheses": [*map(asdict, verdicts)]}
    return {"runs": [model_to_dict(run, exclude=_OF_THE_JOB) for run in runs], **{k: v for k, v in more.items() if v}}


def as_text(runs: Sequence[Run], comparisons: Sequence[Comparison], verdicts: Sequence[Verdict]) -> str:
    said = (f"{each.verdict.capitalize()}: {each.claim}\n{each.evidence}" for each in verdicts)
    return "\n\n".join([*_figures(runs), *map(_comparison, comparisons), *said])


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _figures(runs: Sequence[Run]) -> Iterator[str]:
    def cells(run: Run, names: list[str]) -> list[str]:
        return [shown(name, run.metrics.get(name)) for name in names]

    if own := [run for run in runs if run.kind == Run.Kind.RETRIEVAL]:
        rows = [[run.dataset, run.strategy, str(run.questions), *cells(run, _RANKING)] for run in own]
        yield _table([["dataset", "strategy", "questions", *_RANKING], *rows])
        rows = [[run.dataset, run.strategy, with_interval(run, "recall@5"), *cells(run, _COST)] for run in own]
        yield _table(
            [["dataset", "strategy", "recall@5 (95%)", *(n.replace("precision@5_", "") for n in _COST)], *rows]
        )
    if own := [run for run in runs if run.kind == Run.Kind.GATES]:
        rows = [[run.dataset, run.strategy, str(run.questions), *cells(run, MAIN["gates"])] for run in own]
        yield _table([["dataset", "gate", "questions", *MAIN["gates"]], *rows])
    for run in runs:
        if run.kind not in (Run.Kind.RETRIEVAL, Run.Kind.GATES):
            judged = f", judged by {run.judge}" if run.judge else ""
            rows = [[each.label, with_interval(run, each.name)] for each in presentation.figures_of(run)]
            yield f"{run.kind.capitalize()} on {run.dataset}, {run.questions:,} questions{judged}\n{_table(rows)}"
            for name, matrix in presentation.matrices_of(run):
                yield f"By {name}: rows are expected, columns chosen\n{_table(matrix)}"


def _comparison(comparison: Comparison) -> str:
    baseline, candidate = comparison.baseline, comparison.candidate
    rows = [
        [
            each.name,
            each.candidate,
            each.baseline,
            each.difference,
            each.relative,
            each.p,
            str(each.won),
            str(each.lost),
        ]
        for each in presentation.changes_in(comparison)
    ]
    heading = [
        baseline.dataset,
        candidate.strategy,
        baseline.strategy,
        "difference",
        "relative",
        "p",
        "higher",
        "lower",
    ]
    return f"{_table([heading, *rows])}\n{comparison.basis}"
