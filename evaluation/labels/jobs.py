"""Executes trials in the worker: a replay of another policy, or a refit of the ranker, on the labelled questions."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import asdict

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts.access import scope_of
from evaluation import fitting, metrics, runner
from evaluation.corpus_loader import scratch_store, staged
from evaluation.datasets import with_bundled
from evaluation.experiments.assignment import with_flags
from evaluation.labels.models import Trial
from evaluation.labels.selectors import Question, questions_for
from evaluation.labels.variants import Variant
from evaluation.progress import failure_message, reporting
from evaluation.runner import Query, Response, ids_of
from evaluation.statistics import Paired, paired
from inference import metering
from inference.encoder import encoder_name
from memories.models import FittedRanker
from memories.retrieval import ranker
from memories.retrieval.pipeline import Result
from memories.retrieval.ranker import Ranker
from routing.formatting import counted
from routing.levels import recall
from routing.policy import Policy, served_policy

System = tuple[Policy, Ranker]

_MIN_SUBJECTS = 10  # in each half of a refit, and for a replay's conclusion
_MEASURES = {
    "ndcg@10": ("NDCG@10", ".3f"),
    "recall@5": ("Recall@5", ".3f"),
    "precision@5": ("Precision@5", ".3f"),
    "precision@5_of_ceiling": ("Precision@5, as a share of its ceiling", ".3f"),
    "mrr": ("MRR", ".3f"),
    "given_recall": ("Recall of what the answer draws on", ".3f"),
    "given_precision": ("Precision of what the answer draws on", ".3f"),
    "given_mrr": ("MRR of what the answer draws on", ".3f"),
    "level_3": ("Questions that reach level 3", ".1%"),
    "judged": ("Share of the first five that has a label", ".1%"),
    "ms": ("Milliseconds, without writing an answer", ",.0f"),
    "misled": ("Sure of an answer to a borrowed question that has none", ".1%"),  # only in a refit
}


def execute(pk: int) -> None:
    row = Trial.objects.filter(pk=pk)
    try:
        if not row.filter(status=Trial.Status.QUEUED).update(status=Trial.Status.RUNNING):
            # The job is being retried, and the trial itself may have killed its process.
            raise ValidationError("Its process was stopped before it finished. Start it again.")
        trial = row.get()
        if not (questions := questions_for(trial.by) if trial.by else []):
            raise ValidationError("Not enough data: no labelled question is left.")
        ranker.refresh()
        served = with_flags(served_policy()), ranker.served_ranker()
        with reporting(), metering.measure(metering.Purpose.EVALUATION):
            (_replay if trial.kind == Trial.Kind.REPLAY else _refit)(trial, questions, served)
    except Exception as error:
        row.filter(status=Trial.Status.RUNNING).update(status=Trial.Status.FAILED, outcome=failure_message(error))


def _replay(trial: Trial, questions: list[Question], served: System) -> None:
    policy, served_ranker = served
    compared = _compare(questions, served, (Variant(**trial.variant).applied_to(policy), served_ranker))
    ndcg, asked = compared["ndcg@10"], counted(len(questions), "question")
    if _subjects(questions) < _MIN_SUBJECTS:
        outcome = f"Not enough data to judge by: {asked}."
    elif ndcg.is_significant:
        outcome = f"It ranks {'better' if ndcg.difference.value > 0 else 'worse'} on {asked}."
    else:
        outcome = f"No difference in ranking is shown on {asked}."
    _finish(trial, Trial.Status.DONE, outcome, compared)


def _refit(trial: Trial, questions: list[Question], served: System) -> None:
    # Split by a hash, so that trying again cannot draw a luckier split.
    training, held_out = (
        [each for each in questions if hashlib.sha256(str(each.subject).encode()).digest()[0] % 2 == half]
        for half in (0, 1)
    )
    if (least := min(_subjects(training), _subjects(held_out))) < _MIN_SUBJECTS:
        raise ValidationError(
            f"Not enough data: each half of the questions must be about {_MIN_SUBJECTS} different memories, "
            f"and one is about {least}."
        )
    fitted, compared = _fit_and_compare(training, held_out, served)
    basis = f"It was fitted on {counted(len(training), 'question')}, and judged on {len(held_out):,} others."
    ranker.refresh()
    is_stale = ranker.served_ranker() != served[1]
    if reason := "The served ranker was changed meanwhile." if is_stale else objection(compared):
        _finish(trial, Trial.Status.REFUSED, f"{reason} {basis}", compared)
        return
    with transaction.atomic():
        fitted_on = f"{counted(len(training), 'labelled question')} and the bundled sets"
        adopted = FittedRanker.objects.create(encoder=encoder_name(), fitted_on=fitted_on, weights=asdict(fitted))
        _finish(trial, Trial.Status.ADOPTED, f"It beats the served ranker. {basis}", compared, ranker=adopted)
    ranker.refresh()


def _fit_and_compare(
    training: Sequence[Question], held_out: Sequence[Question], served: System
) -> tuple[Ranker, dict[str, Paired]]:
    """The bundled sets keep other kinds of memory findable, and supply the unanswerable questions that labels lack."""
    (policy, served_ranker), bundled = served, with_bundled([])
    asked = (question for dataset in bundled for history in dataset.histories for question in history.questions)
    unanswerable = sorted({question.text for question in asked if not question.evidence})
    unanswerable = random.Random(0).sample(unanswerable, len(unanswerable))

    def probe(question: Question, text: str, under: Ranker) -> tuple[Query, Result]:
        query = Query(scope_of(question.trace.user), text, timezone.now())
        return query, recall.retrieve(query.context(Policy(), under), text, 1)

    queries = [Query.from_trace(each.trace, each.relevant) for each in training]
    searches = [(query, runner.ask(query, query.context(Policy())).search) for query in queries]
    searches += [probe(*pair, served_ranker) for pair in zip(training[::3], unanswerable[::2], strict=False)]
    own = [fitting.observation("own labels", query, found.ranking) for query, found in searches]
    with scratch_store(), staged(bundled) as stores:
        fitted = fitting.fit_ranker([*filter(None, own), *fitting.observe(stores, reranked=False)], served_ranker)

    compared = _compare(held_out, served, (policy, fitted))
    if probes := list(zip(held_out, unanswerable[1::2], strict=False)):
        before, after = (
            [probe(*pair, under)[1].confidence.overall >= policy.confident for pair in probes]
            for under in (served_ranker, fitted)
        )
        compared["misled"] = paired(before, after)
    return fitted, compared


def objection(compared: dict[str, Paired]) -> str:
    """Why the new ranker should not be adopted. Empty if it should be."""
    ndcg, answered = compared["ndcg@10"], compared["given_recall"]
    if ndcg.difference.value <= 0:
        return "It does not beat the served ranker."
    if not ndcg.is_significant:
        return "Its lead could be chance. More labels may settle it."
    if answered.is_significant and answered.difference.value < 0:
        return "It ranks better, but its answers draw on fewer of the right memories."
    if (misled := compared.get("misled")) and misled.is_significant and misled.difference.value > 0:
        return "It ranks better, but is more often sure of an answer where there is none."
    return ""


def _compare(questions: Sequence[Question], served: System, other: System) -> dict[str, Paired]:
    before, after = [], []
    for question in questions:
        query = Query.from_trace(question.trace, question.relevant)
        first, second = runner.ask_both(query, query.context(*served), query.context(*other))
        before.append(_score(question, first))
        after.append(_score(question, second))
    ceiling = sum(scores["precision@5_ceiling"] for scores in before) / len(before)
    for scores in (*before, *after):
        scores["precision@5_of_ceiling"] = scores["precision@5"] / ceiling  # so that its mean is the ratio of the means
    return metrics.compare(before, after, [question.subject for question in questions], _MEASURES)


def _score(question: Question, response: Response) -> dict[str, float]:
    ranked, given = ids_of(response.ranked), ids_of(response.given)
    return {
        **metrics.ranking_scores([question.relevant], [ranked])[0],
        "given_precision": 0,  # if nothing was given
        **metrics.given_scores(question.relevant, given),
        "given_mrr": next((1 / rank for rank, pk in enumerate(given, 1) if pk in question.relevant), 0),
        "judged": len(question.judged.intersection(ranked[:5])) / max(len(ranked[:5]), 1),
        "level_3": response.answer.level == 3,
        "ms": response.ms,
    }


def _subjects(questions: list[Question]) -> int:
    return len({question.subject for question in questions})


def _finish(trial: Trial, status: str, outcome: str, compared: dict[str, Paired], **fields: object) -> None:
    ndcg = compared["ndcg@10"]
    outcome += f" NDCG@10 is {ndcg.candidate:.3f} against {ndcg.baseline:.3f} as served."
    rows = [
        {
            "label": label,
            "served": format(test.baseline, spec),
            "other": format(test.candidate, spec),
            "difference": test.difference.show(f"+{spec}"),
            "p": test.shown_p,
            "is_significant": test.is_significant,
        }
        for name, (label, spec) in _MEASURES.items()
        if (test := compared.get(name))
    ]
    Trial.objects.filter(pk=trial.pk).update(status=status, outcome=outcome, rows=rows, **fields)
