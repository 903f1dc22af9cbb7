from django.db import models

from accounts.models import User
from memories.models import Conversation, Memory


class Feedback(models.Model):
    """What a user thought of one reply and of its sources."""

    user = models.ForeignKey(User, models.CASCADE, related_name="feedback")
    message = models.ForeignKey(Memory, models.CASCADE, related_name="feedback", db_index=False)
    helpful = models.BooleanField(null=True)
    relevant = models.ManyToManyField(Memory, related_name="+", blank=True)
    irrelevant = models.ManyToManyField(Memory, related_name="+", blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["message", "user"], name="one_feedback_per_user")]

    def __str__(self) -> str:
        return f"On {self.message}"


class Rating(models.Model):
    """What a user thought of a whole conversation."""

    user = models.ForeignKey(User, models.CASCADE, related_name="ratings")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="ratings", db_index=False)
    rating = models.PositiveSmallIntegerField(null=True)
    goal_met = models.BooleanField(null=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "user"], name="one_rating_per_user")]

    def __str__(self) -> str:
        return f"Of {self.conversation}"
