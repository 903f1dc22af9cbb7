"""API keys. Only a hash is kept: a key is random enough that a fast one will do."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import ApiKey, User

_NOTE_USE_EVERY = timedelta(minutes=5)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_key(*, user: User, name: str) -> tuple[ApiKey, str]:
    """The row, and the key itself, which cannot be had again."""
    secret = f"rk_{secrets.token_urlsafe(32)}"
    return ApiKey.objects.create(user=user, name=name, prefix=secret[:9], digest=_digest(secret)), secret


def active_keys(user: User) -> QuerySet[ApiKey]:
    return user.keys.filter(revoked_at=None).order_by("-id")


def revoke_keys(keys: QuerySet[ApiKey]) -> int:
    return keys.filter(revoked_at=None).update(revoked_at=timezone.now())


def user_for_key(secret: str) -> User | None:
    try:
        key = ApiKey.objects.select_related("user").get(digest=_digest(secret))
    except ApiKey.DoesNotExist:
        return None
    if key.revoked_at or not key.user.is_active:
        return None
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _NOTE_USE_EVERY:
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return key.user
