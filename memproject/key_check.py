"""Detects a changed secret key, which ends logins, locks saved keys, and lets imports restore forgotten text."""

from django.conf import settings

from core.crypto import key_digest
from memories.models import Mark
from memproject.instance import SetupError
from memproject.models import KeyPrint

PROBLEM = "This database was first served with another secret key."
REMEDY = (
    "Set RECOLLECT_SECRET_KEY to the text of `secret-key` in that server's home. "
    "If it is lost for good, run in SQL: DELETE FROM memproject_keyprint;"
)


def claim_database() -> None:
    """Record this key's digest, unless the database already has one."""
    KeyPrint.objects.get_or_create(pk=1, defaults={"digest": key_digest(settings.SECRET_KEY)})


def is_foreign() -> bool:
    return KeyPrint.objects.exclude(digest=key_digest(settings.SECRET_KEY)).exists()


def is_unsafe() -> bool:
    """Whether this key would fail to recognise what was forgotten."""
    return is_foreign() and Mark.objects.exists()


def check_safe() -> None:
    if is_unsafe():
        raise SetupError(f"{PROBLEM} {REMEDY}")
