from django.db import models


class ChosenModel(models.Model):
    """A language model chosen in the browser. The environment wins over these."""

    class Role(models.IntegerChoices):
        MAIN = 0
        FALLBACK = 1

    role = models.PositiveSmallIntegerField(primary_key=True, choices=Role)
    base_url = models.CharField(max_length=500)
    sealed_key = models.TextField(blank=True)
    name = models.CharField(max_length=200)
    is_local = models.BooleanField(default=False, help_text="Served by the Ollama that Recollect runs.")

    class Meta:
        ordering = ["role"]

    def __str__(self) -> str:
        return self.name


class LocalModel(models.Model):
    """The wish that Recollect run a model itself, and how far the worker has got. The newest row counts."""

    class State(models.TextChoices):
        PREPARING = "preparing"
        READY = "ready"
        FAILED = "failed"

    name = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.PREPARING)
    detail = models.TextField(default="Waiting for the worker")
    percent = models.PositiveSmallIntegerField(null=True)

    def __str__(self) -> str:
        return self.name


class ChosenEncoder(models.Model):
    """The encoder that `reindex --encoder` switched to. The newest row counts, and the environment wins."""

    name = models.CharField(max_length=255)

    def __str__(self) -> str:
        return self.name
