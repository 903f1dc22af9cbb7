"""Carries out a replay or a refit, in the worker."""

import logging
from dataclasses import asdict

from django.core.exceptions import ValidationError
from django.db import transaction

from evaluation.experiments.assignment import with_flags
from evaluation.labels import comparison, refit
from evaluation.labels.comparison import DECIDING, Side
from evaluation.labels.models import Trial
from evaluation.labels.selectors import Question, questions_for
from evaluation.labels.variants import Variant
from evaluation.progress import watched
from evaluation.statistics import Paired
from inference import metering
from inference.encoder import encoder_name
from memories.models import FittedRanker
from memories.retrieval import ranker
from routing.formatting import counted
from routing.policy import served_policy

logger = logging.getLogger(__name__)

_LEAST_SUBJECTS = 10  # on each side of a refit, and for a replay's conclusion


def perform(pk: int) -> None:
    row = Trial.objects.filter(pk=pk)
    if not row.filter(status=Trial.Status.QUEUED).update(status=Trial.Status.RUNNING):
        # The job is being repeated, and the work itself may be what killed its process.
        return _fail(pk, "Its process was stopped before it finished. Start it again.")
    trial = row.get()
    try:
        questions = questions_for(trial.by) if trial.by else []
        if not questions:
            raise ValidationError("Not enough data: no labelled question is left.")
        ranker.refresh()
        served = Side(with_flags(served_policy()), ranker.served_ranker())
        with watched(lambda *_: None, with_bars=False), metering.measure(metering.Purpose.EVALUATION):
            (_replay if trial.kind == Trial.Kind.REPLAY else _refit)(trial, questions, served)
    except ValidationError as error:
        _fail(pk, error.messages[0])
    except Exception as error:
        logger.exception("Trial %s failed.", pk)
        _fail(pk, f"It failed with {type(error).__name__}. The server's log has the details.")


def _fail(pk: int, reason: str) -> None:
    Trial.objects.filter(pk=pk, status=Trial.Status.RUNNING).update(status=Trial.Status.FAILED, outcome=reason)


def _finish(trial: Trial, status: str, outcome: str, compared: dict[str, Paired], **fields: object) -> None:
    deciding = compared[DECIDING]
    figures = f"NDCG@10 is {deciding.candidate:.3f} against {deciding.baseline:.3f} as served."
    rows = comparison.rows_of(compared)
    Trial.objects.filter(pk=trial.pk).update(status=status, outcome=f"{outcome} {figures}", rows=rows, **fields)


def _subjects(questions: list[Question]) -> int:
    return len({question.subject for question in questions})


def _replay(trial: Trial, questions: list[Question], served: Side) -> None:
    other = Side(Variant(**trial.variant).applied_to(served.policy), served.ranker)
    compared = comparison.compare(questions, served, other)
    deciding, asked = compared[DECIDING], counted(len(questions), "question")
    if _subjects(questions) < _LEAST_SUBJECTS:
        outcome = f"Not enough data to judge by: {asked}."
    elif deciding.is_significant:
        outcome = f"It ranks {'better' if deciding.difference.value > 0 else 'worse'} on {asked}."
    else:
        outcome = f"No difference in ranking is shown on {asked}."
    _finish(trial, Trial.Status.DONE, outcome, compared)


def _refit(trial: Trial, questions: list[Question], served: Side) -> None:
    training, held_out = refit.split(questions)
    if (least := min(_subjects(training), _subjects(held_out))) < _LEAST_SUBJECTS:
        raise ValidationError(
            f"Not enough data: each half of the questions must be about {_LEAST_SUBJECTS} different memories, "
            f"and one is about {least}."
        )
    fitted, compared = refit.fit_and_judge(training, held_out, served)
    basis = f"It was fitted on {counted(len(training), 'question')}, and judged on {len(held_out):,} others."
    ranker.refresh()
    objection = refit.objection(compared)
    if ranker.served_ranker() != served.ranker:
        objection = "The served ranker was changed meanwhile."
    if objection:
        _finish(trial, Trial.Status.REFUSED, f"{objection} {basis}", compared)
        return
    with transaction.atomic():
        fitted_on = f"{counted(len(training), 'labelled question')} and the bundled sets"
        adopted = FittedRanker.objects.create(encoder=encoder_name(), fitted_on=fitted_on, weights=asdict(fitted))
        _finish(trial, Trial.Status.ADOPTED, f"It beats the served ranker. {basis}", compared, ranker=adopted)
    ranker.refresh()
