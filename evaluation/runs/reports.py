"""Formats the figures of runs, for the admin and the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.forms import model_to_dict

from evaluation.hypotheses import Verdict
from evaluation.models import Run
from evaluation.runs.selectors import Comparison
from evaluation.statistics import Estimate
from evaluation.targets import TARGETS

# In the order in which they are shown. One that is not here goes last, under its own name.
_LABELS = {
    "complete": "Complete",
    "evidence_held": "Share of the evidence held",
    "quoted": "Quoted alone",
    "quoted_complete": "Complete when quoted alone",
    "unanswerable_quoted": "Unanswerable, yet quoted",
    "misleading": "Misleading quote",
    "only_profile": "General, and given only the profile",
    "answer_correct": "Right answer",
    "answer_words": "Share of the answer's key words",
    "prompt_tokens": "Tokens a prompt",
    "prompt_tokens_with_tools": "Tokens a prompt, with the tools' schemas",
    "recall@5": "Recall@5",
    "precision@5": "Precision@5",
    "precision@5_ceiling": "Its ceiling",
    "precision@5_of_ceiling": "Precision@5, as a share of its ceiling",
    "mrr": "MRR",
    "ndcg@10": "NDCG@10",
    "given_precision": "Precision of what the model is given",
    "given_recall": "Recall of what the model is given",
    "retrieval_rate": "Share searched",
    "faithfulness": "Faithfulness",
    "faithfulness_when_written": "Faithfulness of what a model wrote",
    "answer_relevancy": "Answer relevancy",
    "contextual_relevancy": "Contextual relevancy",
    "unjudged": "Answers with a score unjudged",
    "written": "Answers that a model wrote",
    "level_accuracy": "Right level",
    "route_accuracy": "Right route",
    "domain_accuracy": "Right domain",
    "tool@1": "Right tool first",
    "tool@5": "Right tool in the first five",
    **{f"level_{level}": f"Answered at level {level}" for level in (1, 2, 3)},
    "tokens": "Tokens a question",
    "tokens_at_level_3": "Tokens a question, always at level 3",
    "tokens_saved": "Tokens saved",
    "ms": "Mean ms",
    "p50_ms": "p50 ms",
    "p95_ms": "p95 ms",
    "gate_ms": "Mean ms in the gate",
    "recall@1": "Recall@1",
    "recall@10": "Recall@10",
    "precision@1": "Precision@1",
    "precision@10": "Precision@10",
    "precision@10_ceiling": "Ceiling of precision@10",
    "confident": "Sure enough to answer alone",
    "confident_and_right": "Right when sure",
    "confident_without_answer": "Sure of an unanswerable question",
}
_FORMATS = dict.fromkeys(("questions", "tokens", "tokens_at_level_3", "unjudged"), ".0f")
_FORMATS |= dict.fromkeys(("prompt_tokens", "prompt_tokens_with_tools"), ".0f")
_FORMATS |= dict.fromkeys(("ms", "p50_ms", "p95_ms"), ".1f")
# The first of each is the kind's headline.
MAIN = {
    "retrieval": ["recall@5", "precision@5", "precision@5_of_ceiling", "mrr", "ndcg@10", "given_precision"],
    "gates": ["recall@5", "retrieval_rate", "gate_ms"],
    "answers": ["faithfulness", "answer_relevancy", "contextual_relevancy"],
    "routing": ["level_accuracy", "route_accuracy", "domain_accuracy", "tool@1"],
    "tools": ["tool@1", "tool@5"],
    "chat": [
        "complete",
        "quoted",
        "quoted_complete",
        "unanswerable_quoted",
        "misleading",
        "only_profile",
        "answer_correct",
        "prompt_tokens",
    ],
}
_RANKING = ["recall@1", "recall@5", "recall@10", "mrr", "ndcg@10", "p50_ms"]
_COST = ["precision@5", "precision@5_ceiling", "given_precision", "given_recall", "tokens", "tokens_saved"]
_JOB_FIELDS = ["source", "upload", "stage", "progress", "error", "alive_at", "finished_at"]


@dataclass(frozen=True)
class Figure:
    name: str
    label: str
    value: str
    interval: str = ""
    target: str = ""
    is_met: bool | None = None
    is_measured: bool = True


@dataclass(frozen=True)
class Change:
    name: str
    baseline: str
    candidate: str
    difference: str
    relative: str
    p: str
    won: int
    lost: int
    is_significant: bool

    @property
    def label(self) -> str:
        return label_of(self.name)


def label_of(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def shown(name: str, value: float | None) -> str:
    return "not measured" if value is None else format(value, _spec(name))


def with_interval(run: Run, name: str) -> str:
    value = run.metrics.get(name)
    return "not measured" if value is None else Estimate(value, *run.intervals.get(name, ())).show(_spec(name))


def _spec(name: str) -> str:
    return _FORMATS.get(name, ".3f")


def in_order(names: set[str]) -> list[str]:
    names = names - {"precision@1_ceiling"}  # which is always 1
    return [*(name for name in _LABELS if name in names), *sorted(names - _LABELS.keys())]


def figures_of(run: Run) -> list[Figure]:
    found = []
    for name in in_order(set(run.metrics)):
        value, target = run.metrics[name], TARGETS.get(name)
        interval = " to ".join(shown(name, end) for end in run.intervals.get(name, ()))
        aim = (
            (f"{target.goal:.2f}", target.is_met(value, run.sample_of(name)))
            if target and run.kind not in (Run.Kind.GATES, Run.Kind.CHAT)
            else ("", None)
        )
        found.append(Figure(name, label_of(name), shown(name, value), interval, *aim, value is not None))
    return found


def changes_in(comparison: Comparison) -> list[Change]:
    return [
        Change(
            name,
            shown(name, paired.baseline),
            shown(name, paired.candidate),
            paired.difference.show(f"+{_spec(name)}"),
            paired.relative.show("+.0%") if paired.relative else "-",
            paired.shown_p,
            paired.won,
            paired.lost,
            paired.is_significant,
        )
        for name in in_order({name for name in comparison.metrics if "ceiling" not in name})
        for paired in [comparison.metrics[name]]
    ]


def matrices_of(run: Run) -> list[tuple[str, list[list[str]]]]:
    """The smallest first."""
    return sorted(((name, _matrix(each)) for name, each in run.confusions.items()), key=lambda pair: len(pair[1]))


def _matrix(confusion: dict[str, dict[str, int]]) -> list[list[str]]:
    """A row for each label that was expected and a column for each that was chosen, with their headings."""
    labels = sorted({*confusion, *(chosen for row in confusion.values() for chosen in row)})
    rows = [[name, *(str(confusion.get(name, {}).get(chosen, 0)) for chosen in labels)] for name in labels]
    return [["", *labels], *rows]


def as_json(
    runs: Sequence[Run], comparisons: Sequence[Comparison] = (), verdicts: Sequence[Verdict] = ()
) -> dict[str, Any]:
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
    return {"runs": [model_to_dict(run, exclude=_JOB_FIELDS) for run in runs], **{k: v for k, v in more.items() if v}}


def as_text(runs: Sequence[Run], comparisons: Sequence[Comparison] = (), verdicts: Sequence[Verdict] = ()) -> str:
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
            rows = [[each.label, with_interval(run, each.name)] for each in figures_of(run)]
            yield f"{run.kind.capitalize()} on {run.dataset}, {run.questions:,} questions{judged}\n{_table(rows)}"
            if run.kind == Run.Kind.CHAT:
                yield _by_category(run)
            for name, matrix in matrices_of(run):
                yield f"By {name}: rows are expected, columns chosen\n{_table(matrix)}"


def _by_category(run: Run) -> str:
    names = ["questions", *(name for name in MAIN[run.kind] if name in run.metrics)]
    rows = [
        [category or "(none)", *(shown(name, own[name]) if name in own else "-" for name in names)]
        for category, own in sorted(run.by_category.items())
    ]
    return _table([["category", *names], *rows])


def _comparison(comparison: Comparison) -> str:
    baseline, candidate = comparison.baseline, comparison.candidate
    columns = ("name", "candidate", "baseline", "difference", "relative", "p", "won", "lost")
    rows = [[str(getattr(each, column)) for column in columns] for each in changes_in(comparison)]
    heading = [baseline.dataset, candidate.strategy, baseline.strategy, *columns[3:6], "higher", "lower"]
    return f"{_table([heading, *rows])}\n{comparison.basis}"
