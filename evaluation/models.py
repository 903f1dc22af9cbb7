from django.db import models


class Run(models.Model):
    """One strategy scored on one labelled set."""

    dataset = models.CharField(max_length=255)
    strategy = models.CharField(max_length=32)
    encoder = models.CharField(max_length=255)
    cross_validated = models.BooleanField()
    questions = models.PositiveIntegerField()
    metrics = models.JSONField()
    categories = models.JSONField(help_text="recall@5 for each category of question.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.strategy} on {self.dataset}"
