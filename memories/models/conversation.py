from django.db import models

from accounts.models import User, Workspace
from memories.ids import conversation_id


class Conversation(models.Model):
    owner = models.ForeignKey(User, models.CASCADE, related_name="conversations", db_index=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="conversations")
    external_id = models.CharField(max_length=255, null=True, blank=True)
    ordinal = models.PositiveIntegerField(
        default=0, db_default=0, editable=False, help_text="Tells apart conversations that different files gave one id."
    )
    title = models.CharField(max_length=500, blank=True)
    is_renamed = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="A person chose the title, so imports leave it."
    )
    opening = models.CharField(
        max_length=64, editable=False, help_text="A keyed hash of the first message, to know a resent conversation by."
    )
    next_position = models.PositiveIntegerField(default=0, editable=False)
    forks = models.JSONField(
        default=dict,
        db_default={},
        editable=False,
        help_text="For each position at which a branch starts, the position that it follows. See `memories.branches`.",
    )
    head = models.PositiveIntegerField(
        null=True, editable=False, help_text="Where the shown branch ends. Empty: at the latest position."
    )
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
        constraints = [
            models.UniqueConstraint(fields=["workspace", "external_id", "ordinal"], name="conversation_external_id")
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def public_id(self) -> str:
        return conversation_id(self.pk)
