from collections import Counter
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models

from accounts.models import User
from core.ids import public_id


class Status(models.TextChoices):
    QUEUED = "queued"
    READING = "reading"  # the file is being parsed and checked
    WAITING = "waiting"  # for the answer to its question; nothing is stored yet
    STORING = "storing"
    EMBEDDING = "embedding"  # everything is already searchable by keyword
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # a command-line import, which only the same command can resume


FIRST_PASS_STATUSES = (Status.QUEUED, Status.READING, Status.STORING)


class DateOrder(models.TextChoices):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


class Import(models.Model):
    """The progress and counts of one import. It holds no title and no text."""

    user = models.ForeignKey(User, models.CASCADE, related_name="imports")
    workspace = models.CharField(max_length=251, blank=True, help_text="Empty: as the file says, or else the default.")
    with_forgotten = models.BooleanField(default=False)
    date_order = models.CharField(max_length=3, choices=DateOrder, blank=True, help_text="For dates such as 3/4/2024.")
    me = models.JSONField(null=True, help_text="Keyed hashes of the user's names among the speakers. Null: not said.")
    is_confirmed = models.BooleanField(default=False, help_text="The user accepts its retention and its readers.")
    question = models.JSONField(null=True, help_text="While it waits: the field that answers, and the message.")
    asked_at = models.DateTimeField(null=True)
    bound_workspace_id = models.BigIntegerField(null=True, help_text="If its key was bound to a workspace.")
    is_upload = models.BooleanField()
    name = models.CharField(max_length=255, blank=True, help_text="An upload's, for as long as that is kept.")
    fingerprint = models.CharField(max_length=64, blank=True, help_text="A keyed hash, to resume a command by.")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    format = models.CharField(max_length=100, blank=True)
    position = models.PositiveIntegerField(default=0, help_text="How many of the file's items are dealt with.")
    newest_before = models.BigIntegerField(default=0, help_text="The newest memory when it began.")
    attempts = models.PositiveSmallIntegerField(default=0, help_text="Starts since it last got any further.")
    progress = models.FloatField(default=0, help_text="Of the present status, from 0 to 1.")
    seconds_left = models.FloatField(null=True)
    conversations = models.PositiveIntegerField(default=0)
    messages = models.PositiveIntegerField(default=0)
    notes = models.PositiveIntegerField(default=0)
    pages = models.PositiveIntegerField(default=0)
    files = models.PositiveIntegerField(default=0)
    already_stored = models.PositiveIntegerField(default=0)
    forgotten = models.PositiveIntegerField(default=0)
    unreadable = models.PositiveIntegerField(default=0)
    ignored = models.PositiveIntegerField(default=0, help_text="Left out on purpose.")
    left_out = models.JSONField(default=dict, help_text="How many were ignored, by the reason.")
    passages = models.PositiveIntegerField(default=0)
    embedded = models.PositiveIntegerField(default=0)
    embedding_seconds = models.FloatField(default=0)
    warnings = ArrayField(models.TextField(), default=list)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return public_id("imp", self.pk)

    @property
    def skipped(self) -> int:
        return self.already_stored + self.forgotten + self.unreadable + self.ignored

    @property
    def reasons(self) -> list[dict[str, Any]]:
        """The most frequent first."""
        return [{"reason": reason, "count": count} for reason, count in Counter(self.left_out).most_common()]


class Chunk(models.Model):
    """A piece of an upload, stored in the database so that any worker can read it."""

    job = models.ForeignKey(Import, models.CASCADE, related_name="chunks")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Chunk {self.pk}"
