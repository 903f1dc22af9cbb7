from django.db import models
from pgvector.django import HalfVectorField

from accounts.models import Workspace
from memories.ids import memory_id
from memories.models.memory import Memory


class Statement(models.Model):
    """A sentence or clause in which a person tells something. It points into its memory's text, and copies none."""

    class Kind(models.TextChoices):
        PREFERENCE = "preference"
        ATTRIBUTE = "attribute"
        RELATION = "relation"
        EVENT = "event"
        AMOUNT = "amount"
        TASK = "task"
        SECRET = "secret"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="statements", db_index=False)
    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    topic = models.CharField(max_length=16, blank=True, help_text="Within its kind, such as health or goal.")
    weight = models.FloatField(help_text="How likely it is to tell anything, from 0 to 1.")
    subject = models.CharField(max_length=100, blank=True, help_text="Who it is about. Empty: whoever said it.")
    held_at = models.DateTimeField(help_text="The time that it names, or else when it was said.")
    amount = models.DecimalField(max_digits=18, decimal_places=4, null=True)
    unit = models.CharField(max_length=32, blank=True)
    replaced_by = models.ForeignKey(
        Memory, models.SET_NULL, null=True, related_name="+", help_text="The memory that outdates this part of its own."
    )
    other_words = models.TextField(blank=True, help_text="A language model's, embedded together with the statement.")
    encoder = models.CharField(max_length=255)
    vector = HalfVectorField()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["workspace", "held_at"], name="statement_time"),
            models.Index(fields=["workspace", "kind", "topic", "held_at"], name="statement_kind"),
        ]
        constraints = [models.UniqueConstraint(fields=["memory", "start"], name="statement_start")]

    def __str__(self) -> str:
        return f"{memory_id(self.memory_id)}, from character {self.start}"

    @property
    def text(self) -> str:
        return self.memory.content[self.start : self.end]
