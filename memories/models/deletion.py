from django.contrib.postgres.fields import ArrayField
from django.db import models

from accounts.models import User


class Mark(models.Model):
    """A keyed hash of something forgotten, so that an import or a resent history does not bring it back."""

    pk = models.CompositePrimaryKey("owner_id", "digest")
    owner = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64, db_collation="C")

    def __str__(self) -> str:
        return self.digest


class Offer(models.Model):
    """What a user was shown would be forgotten, until they confirm it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    token = models.CharField(max_length=64, unique=True)
    memories = ArrayField(models.BigIntegerField(), help_text="Those listed, ticked or not, in order.")
    records = ArrayField(
        models.TextField(), default=list, db_default=[], help_text="What else is listed, by public id."
    )
    unticked = ArrayField(models.TextField(), default=list, db_default=[], help_text="Of either, by public id.")
    clauses = models.JSONField(
        default=dict, db_default={}, help_text="By memory, the offsets of the part that would go, if not all of it."
    )
    shown = models.JSONField(
        default=dict, db_default={}, help_text="By kind, the ids that its last preview would take."
    )
    questions = ArrayField(
        models.BigIntegerField(), default=list, db_default=[], help_text="The chat messages that asked for it."
    )
    in_admin = models.BooleanField(default=False, db_default=False, help_text="It reaches as far as the admin does.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{len(self.memories)} memories"
