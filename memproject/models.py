from django.db import models


class KeyPrint(models.Model):
    """A digest of the secret key that first served this database. It detects a server with a different key."""

    digest = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest[:12]


class Submission(models.Model):
    """A submitted form and its response, which is replayed for duplicates. See `memproject.submissions`."""

    key = models.CharField(max_length=64, primary_key=True)
    browser = models.CharField(max_length=64)
    response = models.BinaryField(null=True, help_text="Encrypted with the request, which is not stored.")
    is_page = models.BooleanField(default=False)
    expires_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key[:12]
