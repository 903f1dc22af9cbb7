"""Keeps the file of a form that was refused, since a browser cannot fill that field in again."""

from datetime import timedelta

from django.core import signing
from django.utils import timezone

from evaluation.models import Upload

KEPT = timedelta(hours=1)
_signer = signing.Signer(salt="evaluation-upload")


def keep(*, name: str, content: bytes) -> str:
    """Gives a token for the form to send back."""
    return _signer.sign(str(Upload.objects.create(name=name, content=content, kept_until=timezone.now() + KEPT).pk))


def kept(token: str) -> Upload | None:
    try:
        return Upload.objects.filter(pk=_signer.unsign(token)).first()
    except signing.BadSignature:
        return None
