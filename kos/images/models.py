import secrets

from django.contrib.postgres.fields import ArrayField
from django.db import models

from accounts.models import User, Workspace
from memories.models import Memory


def new_id() -> str:
    return f"img_{secrets.token_hex(6)}"


class _WithoutContent(models.Manager["Image"]):
    """Django loads the rows that a deletion reaches, and these are megabytes each."""

    def get_queryset(self) -> models.QuerySet["Image"]:
        return super().get_queryset().defer("content")


class Image(models.Model):
    """It is deleted with the message that asked for it, or with a memory that it shows. Its prompt is not stored."""

    # Replies and pages link to it, so it stays the same through an export, and two users may each have a copy.
    public_id = models.CharField(max_length=16, default=new_id, db_index=True)
    question = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="+")
    workspace = models.ForeignKey(
        Workspace, models.CASCADE, null=True, related_name="+", help_text="Only if no message asked for it."
    )
    original = models.ForeignKey("self", models.CASCADE, null=True, related_name="edits")
    made_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    model = models.CharField(max_length=255, blank=True)
    format = models.CharField(max_length=4)
    content = models.BinaryField()
    given = ArrayField(
        models.BigIntegerField(), default=list, db_default=[], help_text="The memories that its prompt repeated."
    )
    created_at = models.DateTimeField()

    objects = _WithoutContent()

    class Meta:
        base_manager_name = "objects"
        constraints = [
            models.CheckConstraint(
                condition=models.Q(question__isnull=True) ^ models.Q(workspace__isnull=True), name="image_one_place"
            )
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def url(self) -> str:
        return f"/v1/images/{self.public_id}"
