"""Creates experiments, and moves them through their stages."""

from dataclasses import asdict
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from accounts.models import User
from evaluation.experiments import assignment
from evaluation.experiments.models import RUNNING, Arm, Experiment, Stage, StageChange, Unit
from evaluation.labels.variants import Variant
from routing.models import Trace

ENOUGH_USERS = 200  # active in the last 30 days; fewer would seldom give the test its 30 an arm with a rating
_ONWARD = [Stage.DRAFT, Stage.SHADOW, Stage.TENTH, Stage.HALF, Stage.ALL, Stage.ROLLED_BACK]


def active_users() -> int:
    recent = Trace.objects.filter(user=OuterRef("pk"), created_at__gte=timezone.now() - timedelta(days=30))
    return User.objects.filter(Exists(recent), is_active=True).count()


def suggested_unit(users: int) -> Unit:
    return Unit.USER if users >= ENOUGH_USERS else Unit.CONVERSATION


@transaction.atomic
def save_draft(*, experiment: Experiment, control: Variant, treatment: Variant) -> Experiment:
    if Experiment.objects.select_for_update().filter(pk=experiment.pk).exclude(stage=Stage.DRAFT):
        raise ValidationError("An experiment cannot be changed once it has started.")
    control.check()
    treatment.check()
    experiment.save()
    for is_treatment, variant in ((False, control), (True, treatment)):
        Arm.objects.update_or_create(experiment=experiment, is_treatment=is_treatment, defaults=asdict(variant))
    return experiment


def next_stages(experiment: Experiment) -> list[Stage]:
    """The later stages or, after a rollback, any stage. The comparison then continues from its earlier counts."""
    if experiment.stage == Stage.ROLLED_BACK:
        return _ONWARD[1:-1]
    onward = _ONWARD[_ONWARD.index(Stage(experiment.stage)) + 1 :]
    return onward[:-1] if experiment.stage == Stage.DRAFT else onward


def move(*, experiment: Experiment, stage: str, by: User | None = None) -> None:
    try:
        with transaction.atomic():
            current = Experiment.objects.select_for_update().get(pk=experiment.pk)
            if stage not in (allowed := next_stages(current)):
                options = ", ".join(each.label for each in allowed)
                raise ValidationError(f"From {current.get_stage_display()}, it can only go to: {options}.")
            Experiment.objects.filter(pk=experiment.pk).update(stage=stage)
            StageChange.objects.create(experiment=experiment, stage=stage, by=by)
    except IntegrityError:
        other = Experiment.objects.filter(stage__in=RUNNING).first()
        raise ValidationError(f"One experiment runs at a time. Take “{other}” to 100% or roll it back first.") from None
    experiment.refresh_from_db()
    assignment.refresh()
