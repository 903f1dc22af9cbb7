from django.db import models

from accounts.models import User
from memories.models import Conversation


class StoredResponse(models.Model):
    """The messages behind a response of `/v1/responses`. Only the response's id, which is not stored, decrypts them."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    position = models.PositiveIntegerField(help_text="The reply's.")
    messages = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Response {self.pk}"
