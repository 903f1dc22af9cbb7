from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from accounts.models import User
from memories.models import Memory


class Kind(models.TextChoices):
    PAGE_CREATED = "page_created"
    PAGE_APPENDED = "page_appended"
    PAGE_REPLACED = "page_replaced"
    ITEM = "item"
    REQUEST = "request"
    THREAD = "thread"
    NOTE = "note"
    FOCUS = "focus"
    MEMORY = "memory"
    IMAGE = "image"
    EXTERNAL = "external"


class State(models.TextChoices):
    DONE = "done"
    UNDONE = "undone"
    KEPT = "kept"  # it could not be undone, so the message's next version must not repeat it


class Effect(models.Model):
    """One change that a chat message made. Only `old_text` holds words; all else is ids, dates and keyed hashes."""

    question = models.ForeignKey(Memory, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    state = models.CharField(max_length=8, choices=State, default=State.DONE)
    target = models.BigIntegerField(help_text="The primary key of what was changed, or of the external tool.")
    before: Any = models.JSONField(null=True, help_text="Empty if the target was created.")
    after: Any = models.JSONField(null=True, help_text="To tell whether it has changed since. Empty if it was deleted.")
    old_text = models.TextField(null=True, help_text="Words that were removed. Forgetting and age clear them.")
    terms = ArrayField(models.CharField(max_length=16), default=list, help_text="Hashes of the words written.")
    call = models.BigIntegerField(null=True, help_text="The waiting tool call, if `question` was the yes to one.")
    request = models.ForeignKey(
        Memory, models.SET_NULL, null=True, related_name="+", help_text="The message that made that call."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Effect {self.pk}"
