from django.db import models

from memories.models import Memory, Statement

# From these probabilities, a later memory supersedes; is queued for review; is recorded at all.
SURE, DOUBTFUL, POSSIBLE = 0.88, 0.5, 0.15


class Change(models.Model):
    """A later memory may outdate a statement. It is derived, and holds no text.

    The database deletes it with either end (see its migration), so that Django need not load statements to delete them.
    """

    statement = models.ForeignKey(Statement, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    newer = models.ForeignKey(Memory, models.DO_NOTHING, related_name="+", db_constraint=False)
    newer_start = models.PositiveIntegerField(null=True, help_text="Where its statement starts, if that is known.")
    probability = models.FloatField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["statement", "newer"], name="change_once")]

    def __str__(self) -> str:
        return f"Statement {self.statement_id}, by memory {self.newer_id}"
