from django.db import models
from pgvector.django import HalfVectorField

from accounts.models import Workspace
from memories.ids import memory_id
from memories.models.memory import Memory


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
    is_parsed = models.BooleanField(db_default=False, help_text="Whether its memory's statements have been read.")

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
    """A workspace's totals for BM25. Writers lock this row, which serializes writes to one workspace."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="index_size")
    passages = models.BigIntegerField(default=0)
    terms = models.BigIntegerField(default=0)
    writes = models.BigIntegerField(db_default=0, help_text="How often it was locked, which tells a cache it is stale.")

    def __str__(self) -> str:
        return f"{self.passages} passages"


class Pending(models.Model):
    """A memory that is found by keyword already, and still needs vectors, statements or the search for changed facts.

    The database deletes it with its memory (see its migration).
    """

    class Stage(models.IntegerChoices):
        """In the order in which they are served. `accounts.access` knows that the first is 0."""

        RECENT = 0  # a small write, which the next read finishes first
        OWN_WORDS = 1  # vectors for what a person said; then it goes on to the next stage
        STATEMENTS = 2  # with anchors and changed facts
        REST = 3  # vectors for replies, pages and documents

    memory = models.ForeignKey(Memory, models.DO_NOTHING, related_name="+", db_constraint=False)
    owner_id = models.BigIntegerField()
    workspace_id = models.BigIntegerField()
    source = models.BigIntegerField(default=0, help_text="The import that stored it, or 0.")
    stage = models.PositiveSmallIntegerField(choices=Stage)
    said_at = models.DateTimeField()
    passages = models.PositiveIntegerField()
    finds_changes = models.BooleanField(default=False, help_text="If not, only its existing links are followed.")
    finds_anchor = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["owner_id", "source", "stage", "-said_at"], name="pending_order"),
            models.Index(fields=["workspace_id", "stage"], name="pending_workspace"),
        ]

    def __str__(self) -> str:
        return memory_id(self.memory_id)


class FittedRanker(models.Model):
    """Weights from `refit`. The newest for the current encoder is served; delete it to go back."""

    encoder = models.CharField(max_length=255)
    fitted_on = models.TextField()
    weights = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.encoder}, fitted on {self.fitted_on}"
