from django.db import models
from django.utils import timezone

from accounts.models import User
from memories.models import Conversation, Memory
from routing.models import Trace


class Feedback(models.Model):
    """What a user thought of one reply and of its sources. It holds no text, and outlives the reply."""

    user = models.ForeignKey(User, models.CASCADE, related_name="feedback")
    message = models.ForeignKey(Memory, models.SET_NULL, null=True, related_name="feedback", db_index=False)
    # The figures count a vote through this. Only the asker's vote has one.
    trace = models.ForeignKey(Trace, models.SET_NULL, null=True, related_name="feedback")
    helpful = models.BooleanField(null=True)
    relevant = models.ManyToManyField(Memory, related_name="+", blank=True)
    irrelevant = models.ManyToManyField(Memory, related_name="+", blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["message", "user"], name="one_feedback_per_user")]

    def __str__(self) -> str:
        return f"Feedback {self.pk}"


class Rating(models.Model):
    """What a user thought of a whole conversation. It holds no text, and outlives the conversation."""

    user = models.ForeignKey(User, models.CASCADE, related_name="ratings")
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="ratings", db_index=False)
    # The user's last request in it when they rated it. The figures count the rating through this.
    trace = models.ForeignKey(Trace, models.SET_NULL, null=True, related_name="ratings")
    rating = models.PositiveSmallIntegerField(null=True)
    rating_at = models.DateTimeField(default=timezone.now)
    goal_met = models.BooleanField(null=True)
    goal_met_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "user"], name="one_rating_per_user")]

    def __str__(self) -> str:
        return f"Rating {self.pk}"
