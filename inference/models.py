from django.conf import settings
from django.db import models
from django.utils import timezone


class ChosenModel(models.Model):
    """A language model chosen in the browser. Environment variables override it."""

    class Role(models.IntegerChoices):
        MAIN = 0
        FALLBACK = 1

    role = models.PositiveSmallIntegerField(primary_key=True, choices=Role)
    base_url = models.CharField(max_length=500)
    sealed_key = models.TextField(blank=True)
    name = models.CharField(max_length=200)
    is_local = models.BooleanField(default=False, help_text="Served by the Ollama that Recollect runs.")

    class Meta:
        ordering = ["role"]

    def __str__(self) -> str:
        return self.name


class LocalModel(models.Model):
    """A request to install and run a local model, with its progress. The newest row applies."""

    class State(models.TextChoices):
        PREPARING = "preparing"
        READY = "ready"
        FAILED = "failed"

    name = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.PREPARING)
    detail = models.TextField(default="Waiting for the worker")
    percent = models.PositiveSmallIntegerField(null=True)

    def __str__(self) -> str:
        return self.name


class ChosenEncoder(models.Model):
    """The encoder that `reindex --encoder` switched to. The newest row applies, unless the environment sets one."""

    name = models.CharField(max_length=255)

    def __str__(self) -> str:
        return self.name


class ModelCall(models.Model):
    """One request to a model server, and its tokens. It holds no text."""

    class Purpose(models.TextChoices):
        CHAT = "chat", "Chat"
        UNSTORED_CHAT = "unstored_chat", "Private and no-memory chat, and side requests"
        PROTOCOL = "protocol", "Level 3 of the protocol"
        TOOL = "tool", "Tools"
        GATE = "gate", "Deciding whether to search"
        RERANKING = "reranking", "Reranking"
        SUMMARY = "summary", "Summaries of conversations"
        REVIEW = "review", "Reviewing contradictions"
        EVALUATION = "evaluation", "Evaluation and its judge"
        CONNECTION_TEST = "connection_test", "Connection tests"
        OTHER = "other", "Other"
        EARLIER = "earlier", "Requests from before calls were recorded"

    class Outcome(models.TextChoices):
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    purpose = models.CharField(max_length=16, choices=Purpose)
    model = models.CharField(max_length=255, blank=True)
    outcome = models.CharField(max_length=8, choices=Outcome, default=Outcome.DONE)
    prompt_tokens = models.PositiveIntegerField(default=0)
    completion_tokens = models.PositiveIntegerField(default=0)
    is_estimate = models.BooleanField(default=False, help_text="The server did not report these counts.")

    def __str__(self) -> str:
        return f"Model call {self.pk}"
