from datetime import timedelta
from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone

from accounts.models import User
from memories.models import Conversation, Memory
from routing.models import Trace

ABANDONED_AFTER = timedelta(seconds=30)  # a running turn is saved more often than this


class Status(models.TextChoices):
    RUNNING = "running"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"


class TurnQuerySet(models.QuerySet["Turn"]):
    def running(self) -> Self:
        return self.filter(status=Status.RUNNING, updated_at__gte=timezone.now() - ABANDONED_AFTER)


class Turn(models.Model):
    """A message in live chat, its reply, and how that came about. It holds no text of either, and outlives both,
    so that a client's resent history still lines up after something was forgotten. Regenerating makes another turn
    with the same question.
    """

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns", db_index=False)
    position = models.PositiveIntegerField(
        help_text="The one before its reply's: the question's, unless it was regenerated."
    )
    user = models.ForeignKey(User, models.CASCADE, related_name="turns", db_index=False)
    question = models.ForeignKey(Memory, models.SET_NULL, null=True, related_name="+")
    reply = models.OneToOneField(Memory, models.SET_NULL, null=True, related_name="turn")
    asked = models.CharField(max_length=64, blank=True, help_text="A keyed hash, if the client keeps the history.")
    answered = models.CharField(max_length=64, blank=True)
    status = models.CharField(max_length=8, choices=Status, default=Status.RUNNING)
    to_index = ArrayField(
        models.BigIntegerField(), default=list, help_text="Its messages that are still to be indexed."
    )
    finds_anchors = models.BooleanField(default=True)
    route = models.CharField(max_length=16, blank=True)
    level = models.PositiveSmallIntegerField(null=True)
    explanation = models.TextField(blank=True)
    notice = models.TextField(blank=True)
    degraded = models.BooleanField(default=False)
    model = models.CharField(max_length=255, blank=True)
    tokens_used = models.PositiveIntegerField(default=0)
    latency_ms = models.FloatField(default=0)
    given = ArrayField(models.BigIntegerField(), default=list, help_text="Every memory that the reply had in view.")
    sources = models.JSONField(default=list, help_text="Those shown: id, the excerpt's offsets, score and cosine.")
    waiting = ArrayField(
        models.BigIntegerField(), default=list, db_default=[], help_text="The tool calls that a yes would run."
    )
    domain = models.CharField(max_length=50, blank=True, db_default="")
    scenario = models.CharField(max_length=50, blank=True, db_default="")
    activity = models.JSONField(default=list, db_default=[], help_text="Its tool calls, handoffs and changes.")
    trace = models.ForeignKey(Trace, models.SET_NULL, null=True, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    objects = TurnQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["user", "asked"], name="turn_asked"),
            models.Index(
                fields=["updated_at"],
                condition=models.Q(status="running") | ~models.Q(to_index=[]),
                name="turn_unfinished",
            ),
            GinIndex(fields=["given"], name="turn_given"),
        ]
        constraints = [models.UniqueConstraint(fields=["conversation", "position"], name="turn_position")]

    def __str__(self) -> str:
        return f"Turn {self.pk}"

    @property
    def reply_position(self) -> int:
        return self.position + 1

    @property
    def is_abandoned(self) -> bool:
        return self.status == Status.RUNNING and timezone.now() - self.updated_at >= ABANDONED_AFTER
