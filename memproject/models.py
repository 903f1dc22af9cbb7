from django.db import models


class KeyPrint(models.Model):
    """A hash made with the secret key that first served this database, by which a server with another is noticed."""

    digest = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest[:12]
