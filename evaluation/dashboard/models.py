from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models


class Counts(models.Model):
    """Sums over traces. `aggregates.py` says how they are kept."""

    # No foreign key: a deleted user's sums are taken out with their traces, a moment after the user is gone.
    owner = models.BigIntegerField()
    start = models.DateTimeField()
    level = models.SmallIntegerField()
    band = models.SmallIntegerField(help_text="Of latency. Each is 5% wider than the last, and 0 begins at 500 ms.")
    domain = models.CharField(max_length=50)
    requests = models.BigIntegerField()
    degraded = models.BigIntegerField()
    failed = models.BigIntegerField()
    tokens_saved = models.BigIntegerField()

    class Meta:
        abstract = True


class Change(Counts):
    """Inserted traces or, with negative sums, deleted ones. Triggers on the trace table write these rows."""

    def __str__(self) -> str:
        return f"Change {self.pk}"


class Tally(Counts):
    """One user's sums, or with the owner 0 everyone's. A column that the facet does not divide by is 0 or empty."""

    class Facet(models.TextChoices):
        TIME = "time"  # by quarter of an hour and level
        LATENCY = "latency"  # by day in UTC, level and band
        DOMAIN = "domain"  # by day in UTC and domain

    facet = models.CharField(max_length=8, choices=Facet)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "facet", "start", "level", "band", "domain"], name="one_tally")
        ]
        indexes = [models.Index(fields=["id"], condition=models.Q(requests=0), name="tally_empty")]

    def __str__(self) -> str:
        return f"Tally {self.pk}"


def _price(name: str, default: str) -> models.DecimalField:
    return models.DecimalField(
        name, max_digits=10, decimal_places=4, default=Decimal(default), validators=[MinValueValidator(0)]
    )


class Prices(models.Model):
    """What the operator pays for a million tokens. There is one row at most; without it these examples apply."""

    currency = models.CharField(max_length=8, default="USD")
    input = _price("a million tokens in", "2.5")
    output = _price("a million tokens out", "10")
    output_percent = models.PositiveSmallIntegerField(
        "percent of saved tokens that would be out", default=10, validators=[MaxValueValidator(100)]
    )

    def __str__(self) -> str:
        return f"{self.input.normalize():f} {self.currency} for a million tokens in and {self.output.normalize():f} out"

    def of(self, tokens_in: float, tokens_out: float) -> float:
        return (tokens_in * float(self.input) + tokens_out * float(self.output)) / 1e6
