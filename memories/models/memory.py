from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.lookups import GreaterThan

from accounts.models import User, Workspace
from memories.ids import memory_id
from memories.models.conversation import Conversation
from nlp.traits import Trait

# Only the user's own instructions, not advice from an assistant or between other people.
_IS_INSTRUCTION = models.Q(
    GreaterThan(models.F("traits").bitand(Trait.INSTRUCTION.value), 0),
    models.Q(role="user") | models.Q(role__isnull=True),
    speaker__isnull=True,
)


def validate_object(value: object) -> None:
    if not isinstance(value, dict):
        raise ValidationError("Must be a JSON object.")


class MemoryType(models.TextChoices):
    NOTE = "note"
    PATTERN = "pattern"
    PROCEDURE = "procedure"
    MESSAGE = "message"
    PAGE = "page"
    SUMMARY = "summary"


class Memory(models.Model):
    """A note or one chat message, kept as it was said. Write through `memories.services`, which keeps the index."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="memories", db_index=False)  # the workspace's
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memories", db_index=False)
    type = models.CharField(max_length=16, choices=MemoryType, default=MemoryType.NOTE)
    content = models.TextField()
    timestamp = models.DateTimeField()
    metadata = models.JSONField(default=dict, blank=True, validators=[validate_object])
    external_id = models.CharField(max_length=255, null=True, blank=True)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, null=True, blank=True, related_name="messages", db_index=False
    )
    position = models.PositiveIntegerField(null=True, blank=True)
    role = models.CharField(max_length=16, null=True, blank=True)
    speaker = models.CharField(max_length=100, null=True, blank=True)
    anchor = models.BooleanField(default=False, help_text="It is put before the model in every turn.")
    pinned = models.BooleanField(default=False, editable=False, help_text="An anchor by choice, not by detection.")
    unpinned = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="No anchor by choice, whatever is detected."
    )
    indexed = models.BooleanField(
        default=True, editable=False, help_text="If not, it is only in its transcript: never found, listed or counted."
    )
    withheld = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="Imported, so no background job sends it to a model."
    )
    superseded_by = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="supersedes")
    sources = models.ManyToManyField(
        "self", symmetrical=False, blank=True, related_name="derived", help_text="It is forgotten with any of these."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    # For the ranker, which never loads a candidate's text.
    length = models.PositiveIntegerField(editable=False)
    traits = models.PositiveSmallIntegerField(editable=False)

    class Meta:
        verbose_name_plural = "memories"
        permissions = [("read_others", "Can read other people's memories in the admin")]
        indexes = [
            models.Index(fields=["owner", "workspace", "type", "indexed"], name="memory_counted"),
            models.Index(
                fields=["owner", "-timestamp", "-id"],
                include=["workspace", "type", "indexed"],
                name="memory_owner_time",
            ),
            models.Index(fields=["-timestamp", "-id"], include=["owner", "workspace"], name="memory_time"),
            models.Index(fields=["owner"], condition=models.Q(anchor=True), name="memory_anchor"),
            models.Index(fields=["workspace", "-id"], condition=_IS_INSTRUCTION, name="memory_instruction"),
            models.Index(fields=["owner", "type"], name="memory_owner_type"),
            models.Index(
                fields=["workspace", "external_id"],
                condition=models.Q(external_id__isnull=False),
                name="memory_external_id",
            ),
        ]
        constraints = [models.UniqueConstraint(fields=["conversation", "position"], name="memory_position")]

    def __str__(self) -> str:
        return self.public_id  # never the text, which the admin's log would keep

    @property
    def public_id(self) -> str:
        return memory_id(self.pk)


class Correction(models.Model):
    """A user's edit of a memory. It lets an import recognise the replaced text, and not restore it."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="corrections")
    digest = models.CharField(max_length=64, blank=True, help_text="A keyed hash of the text before, if it is known.")
    timestamp = models.DateTimeField(help_text="The memory's time before.")
    earlier = models.ForeignKey(
        Memory, models.SET_NULL, null=True, related_name="+", help_text="The earlier version that keeps that text."
    )

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Correction of {memory_id(self.memory_id)}"


class Pair(models.Model):
    """Two memories for a person to compare. Once it is confirmed, `newer` is the one that holds."""

    class Kind(models.TextChoices):
        CONTRADICTION = "contradiction"
        DUPLICATE = "duplicate"

    class State(models.TextChoices):
        OPEN = "open"
        CONFIRMED = "confirmed"
        DISMISSED = "dismissed"  # kept, so that it is not raised again

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    older = models.ForeignKey(Memory, models.CASCADE, related_name="+", db_index=False)
    newer = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    score = models.FloatField(help_text="How likely it is, from 0 to 1.")
    reason = models.CharField(max_length=255, blank=True)
    model_says = models.BooleanField(null=True, help_text="Whether the language model agrees. Empty until it is asked.")
    decided_at = models.DateTimeField(null=True, help_text="When a person decided. Detection never changes it then.")
    state_before = models.CharField(
        max_length=16, choices=State, blank=True, db_default="", help_text="What undoing restores. Empty: no pair."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["older", "newer"], name="pair_once")]

    def __str__(self) -> str:
        return f"{memory_id(self.older_id)} and {memory_id(self.newer_id)}"
