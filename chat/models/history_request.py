from django.db import models

from accounts.models import User


class HistoryRequest(models.Model):
    """A user's wish that the model read their imported conversations. It is deleted when that ends or is stopped."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    newest = models.BigIntegerField(help_text="The newest message that the estimate covered.")
    conversations = models.PositiveIntegerField(help_text="How many there were to read.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.conversations} conversations"
