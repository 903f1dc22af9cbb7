"""Template contexts for the admin's pages of runs."""

from collections import defaultdict
from typing import Any

from evaluation.metrics import LOWER_IS_BETTER
from evaluation.models import Run, ScoredQuestion
from evaluation.runs import reports
from evaluation.runs.reports import MAIN, label_of, shown
from evaluation.runs.selectors import Comparison, comparable_with

_LISTED = 50  # of the questions won, and of those lost


def run_context(run: Run) -> dict[str, Any]:
    # A run from before questions were recorded has only recall for each category.
    categories = run.by_category or {name: {"recall@5": value} for name, value in run.categories.items()}
    costs = [] if run.kind == Run.Kind.CHAT else ["p50_ms", "tokens"]  # chat's main figures fill the table
    names = [name for name in ["questions", *MAIN[run.kind], *costs] if any(name in own for own in categories.values())]
    drillable = {name for metrics in run.scored.values_list("metrics", flat=True) for name in metrics}
    return {
        "run": run,
        "figures": reports.figures_of(run),
        "drillable": drillable,
        "columns": [*map(label_of, names)],
        "categories": [
            (category, [shown(name, own[name]) if name in own else "-" for name in names])
            for category, own in sorted(categories.items())
        ],
        "matrices": reports.matrices_of(run),
        "others": comparable_with(run).only("kind", "strategy", "dataset", "created_at")[:100],
    }


def comparison_context(comparison: Comparison, metric: str) -> dict[str, Any]:
    changes = reports.changes_in(comparison)
    offered = [each.name for each in changes]
    metric = next((name for name in (metric, *MAIN[comparison.candidate.kind], *offered) if name in offered), "")
    scores = {
        n: (one[metric], other[metric]) for n, one, other in comparison.scores if metric in one and metric in other
    }
    rising = sorted(scores, key=lambda number: scores[number][1] - scores[number][0])
    higher = [number for number in reversed(rising) if scores[number][1] > scores[number][0]]
    lower = [number for number in rising if scores[number][1] < scores[number][0]]

    def listed(numbers: list[int]) -> list[tuple[ScoredQuestion, ScoredQuestion, str, str]]:
        before, after = (
            {row.number: row for row in run.scored.filter(number__in=numbers[:_LISTED]).only("run", "number", "text")}
            for run in (comparison.baseline, comparison.candidate)
        )
        return [
            (before[n], after[n], shown(metric, scores[n][0]), shown(metric, scores[n][1])) for n in numbers[:_LISTED]
        ]

    won, lost = (lower, higher) if metric in LOWER_IS_BETTER else (higher, lower)
    first, second = (run.versions | run.policy for run in (comparison.baseline, comparison.candidate))
    return {
        "comparison": comparison,
        "changes": changes,
        "metric": metric,
        "metric_label": label_of(metric),
        "sides": [("won", len(won), listed(won)), ("lost", len(lost), listed(lost))],
        "differences": [(k, first.get(k), second.get(k)) for k in first | second if first.get(k) != second.get(k)],
    }


def question_context(row: ScoredQuestion) -> dict[str, Any]:
    places = {each["id"]: place for place, each in enumerate(row.found, 1)}
    missing = defaultdict(list)
    for piece in row.details.get("missing", ()):
        missing[piece["id"]].append(piece["text"])
    return {
        "row": row,
        "figures": [(label_of(name), shown(name, row.metrics[name])) for name in reports.in_order(set(row.metrics))],
        "evidence": [each | {"place": places.get(each["id"]), "missing": missing[each["id"]]} for each in row.evidence],
        "verdicts": [(label_of(name), said) for name, said in row.details.get("verdicts", {}).items()],
        "unjudged": [(label_of(name), cause) for name, cause in row.details.get("unjudged", {}).items()],
        "choices": [
            (name, expected, row.details["chosen"].get(name))
            for name, expected in row.details.get("expected", {}).items()
        ],
    }
