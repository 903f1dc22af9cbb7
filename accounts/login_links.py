"""One-time links to set up the owner or choose a password, so that no default password exists."""

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from accounts.models import User

_signer = signing.TimestampSigner(salt="owner-setup", sep=".")


def has_owner() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def owner_setup_path() -> str | None:
    return None if has_owner() else reverse("setup", args=[_signer.sign("owner")])


def is_open_setup_token(token: str) -> bool:
    try:
        _signer.unsign(token, max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature:
        return False
    return not has_owner()


def password_path(user: User) -> str:
    """The link stops working once the user has chosen a password or logged in."""
    parts = [urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    return reverse("choose-password", args=parts)


def password_link(user: User) -> str:
    last_served = settings.RECOLLECT_HOME / "address"
    address = settings.RECOLLECT_URL or (last_served.read_text() if last_served.exists() else "http://127.0.0.1:8000")
    return address + password_path(user)
