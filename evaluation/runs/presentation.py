"""A run's figures in words, for the terminal and the admin."""

from dataclasses import dataclass

from evaluation.models import Run
from evaluation.runs.comparison import Comparison
from evaluation.statistics import Estimate
from evaluation.targets import TARGETS

# In the order in which they are shown. One that is not here goes last, under its own name.
_LABELS = {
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
_FORMATS = {
    "questions": ".0f",
    "tokens": ".0f",
    "tokens_at_level_3": ".0f",
    "unjudged": ".0f",
    "ms": ".1f",
    "p50_ms": ".1f",
    "p95_ms": ".1f",
}
# The first of each is the kind's headline.
MAIN = {
    "retrieval": ["recall@5", "precision@5", "precision@5_of_ceiling", "mrr", "ndcg@10", "given_precision"],
    "gates": ["recall@5", "retrieval_rate", "gate_ms"],
    "answers": ["faithfulness", "answer_relevancy", "contextual_relevancy"],
    "routing": ["level_accuracy", "route_accuracy", "domain_accuracy", "tool@1"],
    "tools": ["tool@1", "tool@5"],
}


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
            if target and run.kind != Run.Kind.GATES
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
            "<0.001" if paired.p < 0.001 else f"{paired.p:.3f}",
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
