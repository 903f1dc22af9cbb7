from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from accounts.models import Workspace
from core.crypto import keyed_hash


def key_of(name: str) -> str:
    return keyed_hash("synced file", name)


class SyncedFile(models.Model):
    """A file as `sync` last saw it. Its name and words are only keyed hashes, so the row can outlive forgetting."""

    class State(models.TextChoices):
        PRESENT = "present"
        HELD = "held"  # it vanished with many others, or with its disk, so nothing was removed
        DELETED = "deleted"  # its page stays because it was edited here, or it was forgotten

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    folder = models.TextField()
    key = models.CharField(max_length=64, help_text="Of its name within the folder.")
    state = models.CharField(max_length=8, choices=State, default=State.PRESENT)
    stamp = models.CharField(max_length=100, help_text="Its size and times.")
    digest = models.CharField(max_length=64, blank=True, help_text="Empty if it could not be imported.")
    sketch = ArrayField(models.IntegerField(), default=list, help_text="To know it when it is renamed and edited.")
    is_mounted = models.BooleanField(default=False, help_text="It is on another disk than the folder.")
    memory_ids = ArrayField(models.BigIntegerField(), default=list, help_text="The pages or notes with its text.")
    has_attachment = models.BooleanField(default=False, help_text="The file itself was stored.")
    forgotten_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["workspace", "key"], name="synced_file_key")]
        indexes = [
            GinIndex(fields=["memory_ids"], name="synced_file_memories"),
            models.Index(fields=["workspace"], condition=~models.Q(state="present"), name="synced_file_absent"),
        ]

    def __str__(self) -> str:
        return f"Synced file {self.pk}"
