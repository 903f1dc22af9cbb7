from django.contrib.postgres.fields import ArrayField
from django.db import models
from procrastinate.contrib.django.models import ProcrastinateJob

from accounts.models import Workspace
from memories.models import Pair


class Action(models.TextChoices):
    LIST = "list", "Listed"
    SEARCH = "search", "Searched"
    READ = "read", "Read"
    EXPLAIN = "explain", "Had explained"
    EDIT = "edit", "Edited"
    PIN = "pin", "Pinned"
    UNPIN = "unpin", "Unpinned"
    MOVE = "move", "Moved"
    MERGE = "merge", "Merged"
    SUPERSEDE = "supersede", "Superseded"
    RESTORE = "restore", "Made current again"
    DISMISS = "dismiss", "Kept both"
    UNDO = "undo", "Undid a decision"
    FORGET = "forget", "Forgot"
    EXPIRE = "expire", "Forgot by retention"
    RETAIN = "retain", "Set retention"
    DELETE_ACCOUNT = "delete_account", "Deleted account"


class AuditEntry(models.Model):
    """Who did what to which ids, and when. It holds no text, so it can outlive the rows that it names."""

    at = models.DateTimeField("time", auto_now_add=True)
    actor_number = models.BigIntegerField(null=True, db_index=True, help_text="A user's id. Empty for the worker.")
    action = models.CharField(max_length=16, choices=Action)
    ids = ArrayField(models.CharField(max_length=32), help_text="The first thousand.")
    count = models.PositiveIntegerField()
    owners = ArrayField(models.BigIntegerField(), help_text="The ids of the users whose data it was.")

    class Meta:
        verbose_name_plural = "audit log"
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"Entry {self.pk}"


class DuplicateScan(models.Model):
    """The progress of the search for near-duplicates in one workspace."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="+")
    passage = models.BigIntegerField(default=0, help_text="The id of the last one that was looked at.")
    writes = models.BigIntegerField(null=True, help_text="The workspace's count of writes when it last caught up.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Up to passage {self.passage}"


class Duplicate(Pair):
    class Meta:
        proxy = True
        verbose_name = "near-duplicate"
        default_permissions = ()


class Contradiction(Pair):
    class Meta:
        proxy = True
        default_permissions = ()


class Decision(Pair):
    class Meta:
        proxy = True
        default_permissions = ()


class Job(ProcrastinateJob):
    class Meta:
        proxy = True
        verbose_name = "background job"
        default_permissions = ("view",)
