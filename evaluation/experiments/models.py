import secrets
from datetime import datetime
from functools import cached_property
from itertools import pairwise

from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from accounts.models import User
from evaluation.experiments.metrics import OUTCOMES
from evaluation.labels import variants
from evaluation.labels.variants import Variant
from routing.models import Trace


class Stage(models.TextChoices):
    DRAFT = "draft", "draft"
    SHADOW = "shadow", "shadow"
    TENTH = "10", "10%"
    HALF = "50", "50%"
    ALL = "100", "100%"
    ROLLED_BACK = "rolled_back", "rolled back"


class Unit(models.TextChoices):
    USER = "user", "user"
    CONVERSATION = "conversation", "conversation"


SHARES = {Stage.TENTH.value: 0.1, Stage.HALF.value: 0.5}  # of the units, in each arm
RUNNING = [Stage.SHADOW.value, *SHARES]


def new_salt() -> str:
    return secrets.token_hex(8)


class Experiment(models.Model):
    """Two policies, compared on live requests. At 100% it is a flag that is on."""

    name = models.CharField(max_length=100, unique=True)
    stage = models.CharField(max_length=12, choices=Stage, default=Stage.DRAFT, editable=False)
    unit = models.CharField("assigned by", max_length=12, choices=Unit, default=Unit.CONVERSATION)
    primary = models.CharField(
        "primary outcome",
        max_length=24,
        choices={name: outcome.label for name, outcome in OUTCOMES.items()},
        default="rating",
        help_text="It alone decides, and is fixed once the experiment starts.",
    )
    effect_percent = models.PositiveSmallIntegerField(
        "effect to find, in percent",
        default=5,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="Of the control's value: 5% of a rating of 4.0 is 0.2.",
    )
    planned = models.PositiveIntegerField(
        "planned conversations an arm",
        default=1000,
        validators=[MinValueValidator(30), MaxValueValidator(10_000_000)],
        help_text="That have the primary outcome. The test is sharpest near this size, and valid at any.",
    )
    salt = models.CharField(max_length=16, default=new_salt, editable=False)
    totals = models.JSONField(null=True, editable=False, help_text="The last count. It outlives the traces.")
    counted_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                models.Value(True), condition=models.Q(stage__in=RUNNING), name="one_experiment_running"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def pair(self) -> tuple["Arm", "Arm"]:
        """The control and the treatment."""
        control, treatment = sorted(self.arms.all(), key=lambda arm: arm.is_treatment)
        return control, treatment

    @property
    def stretches(self) -> list[tuple[datetime, datetime | None]]:
        """The times in which both arms were served. The last has no end while they still are."""
        changes = pairwise([*self.history.all(), None])
        return [
            (change.at, later.at if later else None) for change, later in changes if change and change.stage in SHARES
        ]

    @property
    def window(self) -> tuple[datetime | None, datetime | None]:
        """When both arms were first served, and when that last ended."""
        stretches = self.stretches
        return (stretches[0][0], stretches[-1][1]) if stretches else (None, None)


def _choice(choices: dict[str, str]) -> models.CharField:
    return models.CharField(max_length=16, blank=True, choices={"": variants.AS_SERVED} | choices)


class Arm(models.Model):
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="arms", db_index=False)
    is_treatment = models.BooleanField()
    strategy = _choice(variants.STRATEGIES)
    reranker = _choice(variants.RERANKERS)
    gate = _choice(variants.GATES)
    level = _choice(variants.LEVELS)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "is_treatment"], name="two_arms")]

    def __str__(self) -> str:
        return f"{'Treatment' if self.is_treatment else 'Control'}: {self.variant}"

    @property
    def variant(self) -> Variant:
        return Variant(self.strategy, self.reranker, self.gate, self.level)


class StageChange(models.Model):
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="history")
    stage = models.CharField(max_length=12, choices=Stage)
    at = models.DateTimeField(auto_now_add=True)
    by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.get_stage_display()


class ShadowSearch(models.Model):
    """One traced question, searched again under both arms. Nobody was shown either result."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="shadow_searches", db_index=False)
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+")
    control = ArrayField(models.BigIntegerField(), help_text="The first five memories that the answer would draw on.")
    treatment = ArrayField(models.BigIntegerField())
    control_level = models.PositiveSmallIntegerField()
    treatment_level = models.PositiveSmallIntegerField()
    control_ms = models.FloatField()
    treatment_ms = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "trace"], name="one_shadow_search")]

    def __str__(self) -> str:
        return f"Shadow search {self.pk}"
