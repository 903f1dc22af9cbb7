"""The hypotheses that recorded runs can settle.

A part of a claim is supported if its 95% interval lies wholly on the claimed side of the claimed effect, and rejected
if it lies wholly on the other. A claim is supported if all its parts are, and rejected if any is.
"""

from collections.abc import Sequence

from django.db.models import QuerySet

from evaluation.models import Run
from evaluation.runs.comparison import Comparison, comparable_with, compare
from evaluation.runs.selectors import finished_runs
from evaluation.runs.services import Order
from evaluation.statistics import Estimate, Paired
from evaluation.targets import LEAST_FOR_VERDICT
from evaluation.verdicts import Finding, Verdict

HYBRID = "Hybrid search beats keyword-only search by 20% in precision@5 and 30% in recall@5."
CUES = "Expanded triggers add 10% recall for under 1 ms."
NEEDED = Order(strategies=("default", "keyword"), gates=("triggers", "cues"))
_BUNDLED_RANKER_SAW = ("locomo", "beam", "notes", "chats")
_SEARCHED = 50  # of the newest runs, for one that has a partner


def verdicts(among: Sequence[Run] | None = None) -> list[Verdict]:
    """From the newest pairs of runs that are large enough, or from those given."""
    return [_hybrid(among), _cues(among)]


def _hybrid(among: Sequence[Run] | None) -> Verdict:
    comparison = _newest(Run.Kind.RETRIEVAL, "keyword", "default", ["precision@5", "recall@5"], among)
    if comparison is None:
        return _too_little(HYBRID, "the strategies default and keyword")
    precision, recall = comparison.metrics["precision@5"], comparison.metrics["recall@5"]
    evidence = f"{_setting(comparison)}: precision@5 {_gain(precision)}; recall@5 {_gain(recall)}."
    return Verdict(HYBRID, _all_of(_gains(precision, 0.2), _gains(recall, 0.3)), evidence, comparison.url)


def _cues(among: Sequence[Run] | None) -> Verdict:
    comparison = _newest(Run.Kind.GATES, "triggers", "cues", ["recall@5", "gate_ms", "ms", "retrieval_rate"], among)
    if comparison is None:
        return _too_little(CUES, "the gates cues and triggers")
    recall, rate = comparison.metrics["recall@5"], comparison.metrics["retrieval_rate"]
    deciding, in_all = comparison.metrics["gate_ms"].difference, comparison.metrics["ms"].difference
    evidence = (
        f"{_setting(comparison)}: recall@5 {_gain(recall)}, for {deciding.show('+.3f')} ms in the gate. "
        f"It searches for {rate.candidate:.0%} of the questions instead of {rate.baseline:.0%}, and with those "
        f"searches the mean question takes {in_all.value:+.1f} ms."
    )
    return Verdict(CUES, _all_of(_gains(recall, 0.1), _side(deciding, 1, is_above=False)), evidence, comparison.url)


def _too_little(claim: str, compared: str) -> Verdict:
    needed = f"runs of {compared} on one set of at least {LEAST_FOR_VERDICT} questions"
    return Verdict(claim, "undecided", f"There is not enough data: it needs {needed}.")


def _newest(
    kind: str, baseline: str, candidate: str, names: list[str], among: Sequence[Run] | None
) -> Comparison | None:
    def of(runs: QuerySet[Run], strategy: str) -> QuerySet[Run]:
        runs = runs.filter(strategy=strategy, questions__gte=LEAST_FOR_VERDICT)
        return runs if among is None else runs.filter(pk__in=[run.pk for run in among])

    for run in of(finished_runs(kind), candidate)[:_SEARCHED]:
        alike = comparable_with(run).filter(versions=run.versions, cross_validated=run.cross_validated)
        if partner := of(alike, baseline).first():
            return compare(partner, run, names)
    return None


def _setting(comparison: Comparison) -> str:
    run, recall = comparison.candidate, comparison.metrics["recall@5"]
    notes = [
        f"{recall.pairs:,} questions " + (f"of {recall.groups} histories" if recall.groups else "taken as independent")
    ]
    if run.cross_validated:
        notes.append("cross-validated")
    elif run.dataset in _BUNDLED_RANKER_SAW:
        notes.append("which the ranker may have been fitted on")
    return f"On {run.dataset} ({', '.join(notes)})"


def _gain(paired: Paired) -> str:
    change = paired.relative.show("+.0%") if paired.relative else paired.difference.show("+.3f")
    return f"{paired.candidate:.3f} against {paired.baseline:.3f}, {change}"


def _gains(paired: Paired, claimed: float) -> Finding:
    if paired.relative and paired.relative.low is not None:
        return _side(paired.relative, claimed)
    return _side(paired.difference, claimed * paired.baseline)  # a mean at or next to 0 gives a ratio no interval


def _side(estimate: Estimate, claimed: float, *, is_above: bool = True) -> Finding:
    if estimate.low is None or estimate.high is None or estimate.low <= claimed <= estimate.high:
        return "undecided"
    return "supported" if (estimate.low > claimed) == is_above else "rejected"


def _all_of(*parts: Finding) -> Finding:
    if "rejected" in parts:
        return "rejected"
    return "undecided" if "undecided" in parts else "supported"
