from django.db import models

from memories.ids import memory_id
from memories.models import Memory


class Exclusion(models.Model):
    """A part of a memory that the user took out of their profile. It outlives the statements, which are derived."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="exclusions")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{memory_id(self.memory_id)}, from character {self.start}"
