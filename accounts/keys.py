"""API keys. Only a hash is kept: a key is random enough that a fast one will do."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils import timezone

from accounts.limits import Limits, limits_of, put_under
from accounts.models import ApiKey, User
from database.prepared import columns, fetch, instance

_NOTE_USE_EVERY = timedelta(minutes=5)

_HOLDER = f"""
    SELECT {columns(User, "u")}, k.id, k.last_used_at, k.gateway, k.requests_per_minute, k.tokens_per_day
    FROM accounts_apikey k JOIN accounts_user u ON u.id = k.user_id
    WHERE k.digest = %(digest)s AND k.revoked_at IS NULL AND u.is_active
"""


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_key(
    *,
    user: User,
    name: str,
    gateway: bool = False,
    requests_per_minute: int | None = None,
    tokens_per_day: int | None = None,
) -> tuple[ApiKey, str]:
    """The row, and the key itself, which cannot be had again."""
    if gateway and not user.is_staff:
        raise PermissionDenied("Only staff may make a gateway key, because it makes accounts.")
    if limits_of(user):
        raise PermissionDenied("A key that has limits cannot make keys, since they would be a way round them.")
    secret = f"rk_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(
        user=user,
        name=name,
        gateway=gateway,
        requests_per_minute=requests_per_minute,
        tokens_per_day=tokens_per_day,
        prefix=secret[:9],
        digest=digest_of(secret),
    )
    return key, secret


def active_keys(user: User) -> QuerySet[ApiKey]:
    return user.keys.filter(revoked_at=None).order_by("-id")


def revoke_keys(keys: QuerySet[ApiKey]) -> int:
    return keys.filter(revoked_at=None).update(revoked_at=timezone.now())


def user_for_key(secret: str) -> User | None:
    rows = fetch(_HOLDER, {"digest": digest_of(secret)})
    if not rows:
        return None
    user: Any = instance(User, rows[0])
    user.key_id, user.key_used_at, user.key_is_gateway, user.key_requests, user.key_tokens = rows[0][-5:]
    now = timezone.now()
    if user.key_used_at is None or now - user.key_used_at > _NOTE_USE_EVERY:
        ApiKey.objects.filter(pk=user.key_id).update(last_used_at=now)
    if user.key_requests or user.key_tokens:
        put_under(user, Limits(user.key_id, user.key_requests, user.key_tokens))
    return user
