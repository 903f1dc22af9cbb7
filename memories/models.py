from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.lookups import GreaterThan
from pgvector.django import HalfVectorField

from accounts.models import User, Workspace
from memories.ids import conversation_id, memory_id
from memories.text.traits import Trait

# The user's own, and not advice from an assistant or between people.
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


class Conversation(models.Model):
    owner = models.ForeignKey(User, models.CASCADE, related_name="conversations", db_index=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="conversations")
    external_id = models.CharField(max_length=255, null=True, blank=True)
    title = models.CharField(max_length=500, blank=True)
    opening = models.CharField(
        max_length=64, editable=False, help_text="A keyed hash of the first message, to know a resent conversation by."
    )
    next_position = models.PositiveIntegerField(default=0, editable=False)
    summary = models.OneToOneField("Memory", models.SET_NULL, null=True, editable=False, related_name="+")
    summarized_to = models.PositiveIntegerField(
        default=0, editable=False, help_text="The position that it had reached when last summarized."
    )
    created_at = models.DateTimeField(help_text="The time of its earliest message.")
    updated_at = models.DateTimeField(help_text="The time of its latest message.")

    class Meta:
        indexes = [
            models.Index(fields=["owner", "-updated_at"], name="conversation_owner_time"),
            models.Index(fields=["opening"], name="conversation_opening"),
        ]
        constraints = [models.UniqueConstraint(fields=["workspace", "external_id"], name="conversation_external_id")]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return conversation_id(self.pk)


class Memory(models.Model):
    """A note or one chat message, kept as it was said. Write through `memories.writing`, which keeps the index."""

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
    indexed = models.BooleanField(
        default=True, editable=False, help_text="If not, it is only in its transcript: never found, listed or counted."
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
        return self.public_id  # never the text: the admin's log would keep it

    @property
    def public_id(self) -> str:
        return memory_id(self.pk)


class Mark(models.Model):
    """A keyed hash of something forgotten, so that an import or a resent history does not bring it back."""

    pk = models.CompositePrimaryKey("owner_id", "digest")
    owner = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64, db_collation="C")

    def __str__(self) -> str:
        return self.digest


class Pair(models.Model):
    """Two memories for a person to compare. Until then both stay as they are."""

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
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["older", "newer"], name="pair_once")]

    def __str__(self) -> str:
        return f"{memory_id(self.older_id)} and {memory_id(self.newer_id)}"


class Offer(models.Model):
    """What a user was shown would be forgotten, until they confirm it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    token = models.CharField(max_length=64, unique=True)
    memories = ArrayField(models.BigIntegerField())
    versions = ArrayField(models.BigIntegerField(), default=list, help_text="Earlier versions of pages that stay.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{len(self.memories)} memories"


class Passage(models.Model):
    """A stretch of a memory's text, and its vector."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="passages", db_index=False)
    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    ordinal = models.PositiveSmallIntegerField()
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    term_count = models.PositiveSmallIntegerField()
    encoder = models.CharField(max_length=255, blank=True, help_text="Empty until it has been embedded.")
    vector = HalfVectorField(null=True)  # of no fixed size, since the encoder may change

    class Meta:
        indexes = [models.Index(fields=["workspace", "encoder"], name="passage_workspace")]
        constraints = [models.UniqueConstraint(fields=["memory", "ordinal"], name="passage_ordinal")]

    def __str__(self) -> str:
        return f"{memory_id(self.memory_id)}, passage {self.ordinal + 1}"


class Posting(models.Model):
    """One term in one passage, with all that BM25 needs, so that scoring reads the index alone."""

    pk = models.CompositePrimaryKey("memory_id", "passage", "term")
    # Checking the key for each posting would double the cost of writing them. Its passages check it once.
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="postings", db_index=False, db_constraint=False)
    passage = models.PositiveSmallIntegerField()
    term = models.TextField(db_collation="C")
    workspace_id = models.BigIntegerField()
    conversation_id = models.BigIntegerField()  # 0 outside a conversation
    frequency = models.PositiveSmallIntegerField()
    length = models.PositiveSmallIntegerField()

    class Meta:
        indexes = [
            models.Index(
                fields=["workspace_id", "term", "memory"],
                include=["passage", "conversation_id", "frequency", "length"],
                name="posting_covering",
            )
        ]

    def __str__(self) -> str:
        return self.term


class IndexSize(models.Model):
    """A workspace's totals for BM25. Writers lock this row, so writes to one workspace take turns."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="index_size")
    passages = models.BigIntegerField(default=0)
    terms = models.BigIntegerField(default=0)
    writes = models.BigIntegerField(db_default=0, help_text="How often it was locked, which tells a cache it is stale.")

    def __str__(self) -> str:
        return f"{self.passages} passages"


class FittedRanker(models.Model):
    """Weights from `refit`. The newest for the current encoder is served; delete it to go back."""

    encoder = models.CharField(max_length=255)
    fitted_on = models.TextField()
    weights = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.encoder}, fitted on {self.fitted_on}"
