"""Under another secret key, logins end, saved provider keys stay shut, and an import brings forgotten text back."""

from django.utils.crypto import salted_hmac

from memproject.models import KeyPrint

PROBLEM = "This database was first served with another secret key."
REMEDY = (
    "Set RECOLLECT_SECRET_KEY to the text of `secret-key` in that server's home. "
    "If it is lost for good, run in SQL: DELETE FROM memproject_keyprint;"
)


def _digest() -> str:
    return salted_hmac(__name__, "print", algorithm="sha256").hexdigest()


def claim_database() -> None:
    """Unless another key has."""
    KeyPrint.objects.get_or_create(pk=1, defaults={"digest": _digest()})


def is_foreign() -> bool:
    return KeyPrint.objects.exclude(digest=_digest()).exists()
