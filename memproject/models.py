from django.db import models


class KeyPrint(models.Model):
    """A hash made with the secret key that first served this database, by which a server with another is noticed."""

    digest = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest[:12]


class Submission(models.Model):
    """A form that was sent, and its response, which a repeat of it is given. See `memproject.submissions`."""

    key = models.CharField(max_length=64, primary_key=True)
    browser = models.CharField(max_length=64)
    response = models.BinaryField(null=True, help_text="Encrypted with the request, which is not stored.")
    is_page = models.BooleanField(default=False)
    expires_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key[:12]
