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
    memories = ArrayField(models.BigIntegerField())
    versions = ArrayField(models.BigIntegerField(), default=list, help_text="Earlier versions of pages that stay.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{len(self.memories)} memories"
