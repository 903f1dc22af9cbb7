from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from accounts.models import User


class Trace(models.Model):
    """How one request was answered. It holds the question, but never a memory's text or the answer."""

    user = models.ForeignKey(User, models.CASCADE, related_name="traces", db_index=False)
    created_at = models.DateTimeField(auto_now_add=True)
    query = models.TextField(blank=True)
    route = models.CharField(max_length=16, blank=True, help_text="Empty where the caller named the operation.")
    operation = models.CharField(max_length=16)
    level = models.PositiveSmallIntegerField()
    reason = models.TextField()
    confidence = models.FloatField()
    degraded = models.BooleanField()
    failed = models.BooleanField(default=False, db_default=False, help_text="The caller got an error.")
    candidates = models.JSONField(help_text="The best that were ranked, with their scores.")
    contributions = models.BinaryField(null=True, help_text="Of each signal to those scores, packed.")
    sources = ArrayField(models.BigIntegerField())
    memories = ArrayField(models.BigIntegerField(), help_text="Every memory that it touched; forgetting follows these.")
    stages = models.JSONField(help_text="Milliseconds.")
    latency_ms = models.FloatField()
    tokens_used = models.PositiveIntegerField()
    tokens_estimated = models.BooleanField(default=False, db_default=False, help_text="Not all were reported.")
    tokens_saved = models.PositiveIntegerField(help_text="An estimate of what level 3 would have used.")
    domain = models.CharField(max_length=50, blank=True, db_default="", help_text="Whose specialist answered.")
    steps = models.PositiveSmallIntegerField(db_default=0, default=0, help_text="Tool calls and delegations.")
    arm = models.BigIntegerField(null=True, blank=True, help_text="The experiment's arm whose policy it ran under.")
    # No foreign key, so that a deleted conversation still counts as the one that it was.
    conversation = models.BigIntegerField(null=True, blank=True, help_text="The id of the chat that it was part of.")

    class Meta:
        indexes = [
            models.Index(fields=["user", "-created_at"], name="trace_user_time"),
            models.Index(fields=["created_at"], name="trace_time"),
            models.Index(fields=["conversation"], name="trace_conversation"),
            GinIndex(fields=["memories"], name="trace_memories"),
        ]

    def __str__(self) -> str:
        return f"Trace {self.pk}"
