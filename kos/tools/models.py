from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import User, Workspace
from core.ids import public_id
from memories.models import Memory

CALL_PREFIX = "call"


class McpServer(models.Model):
    """Only the operator may add one, because its command runs on this machine, or its address is called from it."""

    name = models.SlugField(max_length=24, unique=True, help_text="Put before the names of its tools.")
    command = models.TextField(blank=True, help_text="For stdio: the program and its arguments. No shell reads it.")
    url = models.CharField("address", max_length=2000, blank=True, help_text="For streamable HTTP.")
    sealed_secrets = models.TextField(blank=True, editable=False, help_text="Its variables or headers, encrypted.")
    enabled = models.BooleanField(default=True)
    for_everyone = models.BooleanField(
        default=False, help_text="All users reach the same files and accounts through it. Off: only staff."
    )
    users = models.ManyToManyField(User, blank=True, related_name="+", help_text="Who else may use it.")
    healthy = models.BooleanField(null=True, editable=False)
    error = models.TextField(blank=True, editable=False)
    checked_at = models.DateTimeField(null=True, editable=False)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = "MCP server"

    def __str__(self) -> str:
        return self.name


class Tool(models.Model):
    name = models.CharField(max_length=64, unique=True, editable=False)
    server = models.ForeignKey(McpServer, models.CASCADE, null=True, editable=False, related_name="tools")
    remote_name = models.CharField(max_length=128, blank=True, editable=False, help_text="What its server calls it.")
    description = models.TextField(editable=False)
    parameters = models.JSONField(editable=False)
    enabled = models.BooleanField(default=True)
    only_reads = models.BooleanField(default=False, help_text="So its results are cached, and a failure is retried.")
    asks_first = models.BooleanField(default=True, help_text="For an MCP tool: each call waits for the user's yes.")
    claims_need_asking = models.BooleanField(
        default=False, editable=False, help_text="By what its server last said of it."
    )
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name


class Domain(models.Model):
    """A field of work, and the specialist that answers requests in it."""

    name = models.SlugField(max_length=50, unique=True)
    description = models.TextField(help_text="What belongs here. Requests are matched against it.")
    examples = models.TextField(blank=True, help_text="Requests that belong here, one a line. A few dozen help a lot.")
    prompt = models.TextField(help_text="What its specialist is told.")
    tools = models.ManyToManyField(
        Tool,
        blank=True,
        related_name="domains",
        help_text="What its specialist may use, besides the tools that are in no domain.",
    )
    enabled = models.BooleanField(default=True)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.name = self.name.lower()  # sessions store their domain in lower case


class ToolCall(models.Model):
    """The log of a call, and a waiting call's state. It holds the arguments, but never the result."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        DECLINED = "declined"
        DONE = "done"
        FAILED = "failed"

    tool = models.ForeignKey(Tool, models.SET_NULL, null=True, related_name="calls", db_index=False)
    name = models.CharField(max_length=64)
    service = models.CharField(max_length=32)
    user = models.ForeignKey(User, models.CASCADE, related_name="tool_calls", db_index=False)
    arguments = models.JSONField(default=dict)
    status = models.CharField(max_length=8, choices=Status)
    error = models.TextField(blank=True)
    cached = models.BooleanField(default=False)
    timed_out = models.BooleanField(default=False)
    latency_ms = models.FloatField(default=0)
    memories = ArrayField(
        models.BigIntegerField(), default=list, help_text="Every memory that it touched; forgetting follows these."
    )
    in_chat = models.BooleanField(default=False, help_text="If it waits, it is answered in that chat.")
    over_mcp = models.BooleanField(db_default=False, help_text="If it waits, only a person can confirm it.")
    by_bound_key = models.BooleanField(db_default=False, help_text="Its key was bound to the workspace.")
    # The id stays when the workspace is deleted, so that a waiting call never gains the whole account.
    workspace = models.ForeignKey(
        Workspace,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
        help_text="The one that its request was confined to.",
    )
    preview = models.TextField(db_default="", blank=True, help_text="While it waits: what it would do.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    wrote_at = models.DateTimeField(null=True, help_text="When it may have changed something, so that caches know.")

    class Meta:
        indexes = [
            models.Index(fields=["tool", "-created_at"], name="tool_call_tool_time"),
            models.Index(fields=["user", "-created_at"], name="tool_call_user_time"),
            GinIndex(fields=["memories"], name="tool_call_memories"),
            models.Index(
                fields=["service", "-wrote_at"], condition=models.Q(wrote_at__isnull=False), name="tool_wrote"
            ),
        ]

    def __str__(self) -> str:
        return f"Call {self.pk} of {self.name}"

    @property
    def url(self) -> str:
        return reverse("tool-call", args=[self.public_id])

    @property
    def public_id(self) -> str:
        return public_id(CALL_PREFIX, self.pk)

    @property
    def owner_id(self) -> int:
        return self.user_id


class Use(models.Model):
    """A request that a tool served, as a vector and never as text. It counts in its own user's ranking alone."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=64)  # not a foreign key, so that it survives a server's tools being replaced
    encoder = models.CharField(max_length=255)
    vector = models.BinaryField()
    question = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["user", "name"], include=["id"], name="tool_use_user")]

    def __str__(self) -> str:
        return f"A use of {self.name}"
