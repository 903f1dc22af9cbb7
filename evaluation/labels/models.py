from django.db import models

from accounts.models import User
from evaluation.labels.variants import Variant
from memories.models import FittedRanker, Memory
from routing.models import Trace


class Label(models.Model):
    """A curator's judgement of whether a memory answers a traced question. Users' own marks stay in chat's Feedback."""

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="labels", db_index=False)
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    relevant = models.BooleanField()
    by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        verbose_name_plural = "labelling"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["trace", "memory"], name="one_label_per_candidate")]

    def __str__(self) -> str:
        return f"Label {self.pk}"


class Trial(models.Model):
    """A replay or a refit on the labelled questions. It keeps figures, and nothing of any one question."""

    class Kind(models.TextChoices):
        REPLAY = "replay"
        REFIT = "refit"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        ADOPTED = "adopted"
        REFUSED = "not adopted"
        ROLLED_BACK = "rolled back"
        FAILED = "failed"

    kind = models.CharField(max_length=8, choices=Kind)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    variant = models.JSONField(default=dict, help_text="What a replay changes in the served policy.")
    outcome = models.TextField(blank=True)
    rows = models.JSONField(default=list, help_text="Each measure, for the served policy and the one on trial.")
    ranker = models.ForeignKey(FittedRanker, models.SET_NULL, null=True, related_name="+")
    by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "replay or refit"
        verbose_name_plural = "replays and refits"
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} {self.pk}"

    @property
    def is_unfinished(self) -> bool:
        return self.status in (self.Status.QUEUED, self.Status.RUNNING)

    @property
    def shown_status(self) -> str:
        """Deleting the fitted ranker rolls it back too."""
        return (
            self.Status.ROLLED_BACK.value if self.status == self.Status.ADOPTED and not self.ranker_id else self.status
        )

    @property
    def subject(self) -> str:
        return str(Variant(**self.variant)) if self.kind == self.Kind.REPLAY else "a new ranker"
