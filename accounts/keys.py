"""API keys. Only a hash is stored, and keys are random enough for a fast hash to be safe."""

import hashlib
import secrets
from datetime import timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.access import scope_of, writable_workspace
from accounts.confinement import confine, is_bound
from accounts.models import ApiKey, KeyLimits, User, Workspace
from core.db import columns, fetch, instance

_LAST_USED_INTERVAL = timedelta(minutes=5)

_KEY_USER_SQL = f"""
    SELECT {columns(User, "u")},
        k.workspace_id, k.id, k.last_used_at, k.gateway, k.requests_per_minute, k.tokens_per_day
    FROM accounts_apikey k JOIN accounts_user u ON u.id = k.user_id
    WHERE k.digest = %(digest)s AND k.revoked_at IS NULL AND u.is_active
"""


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def create_key(
    *,
    user: User,
    name: str,
    gateway: bool = False,
    workspace: str | None = None,
    requests_per_minute: int | None = None,
    tokens_per_day: int | None = None,
) -> tuple[ApiKey, str]:
    """Returns the key and its secret, which is not stored. `workspace` binds it, and is created if needed."""
    if is_bound(user):
        raise PermissionDenied("A key that is bound to a workspace cannot make keys.")
    if gateway and workspace:
        raise ValidationError({"workspace": "A gateway key cannot be bound to one: each of its users has their own."})
    if gateway and not user.is_staff:
        raise PermissionDenied("Only staff may make a gateway key, because it makes accounts.")
    if user.key_limits:
        raise PermissionDenied("A key that has limits cannot make keys, since they would be a way round them.")
    grant = (scope_of(user).find(workspace) or writable_workspace(user, workspace)) if workspace else None
    secret = f"rk_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(
        user=user,
        name=name,
        gateway=gateway,
        workspace_id=grant.workspace_id if grant else None,
        requests_per_minute=requests_per_minute,
        tokens_per_day=tokens_per_day,
        prefix=secret[:9],
        digest=digest_of(secret),
    )
    return key, secret


def active_keys(user: User) -> QuerySet[ApiKey]:
    return user.keys.filter(revoked_at=None, connection=None).select_related("workspace__owner").order_by("-id")


def revoke_keys(keys: QuerySet[ApiKey]) -> int:
    return keys.filter(revoked_at=None).update(revoked_at=timezone.now())


def user_for_digest(digest: str) -> User | None:
    rows = fetch(_KEY_USER_SQL, {"digest": digest})
    if not rows:
        return None
    user: User = instance(User, rows[0])
    workspace_id, key_id, last_used_at, user.key_is_gateway, requests, tokens = rows[0][-6:]
    now = timezone.now()
    if last_used_at is None or now - last_used_at > _LAST_USED_INTERVAL:
        ApiKey.objects.filter(pk=key_id).update(last_used_at=now)
    if requests or tokens:
        user.key_limits = KeyLimits(key_id, requests, tokens)
    return _bind_to_workspace(user, workspace_id) if workspace_id else user


def _bind_to_workspace(user: User, workspace_id: int) -> User:
    readable = Workspace.objects.filter(Q(owner=user) | Q(shares__user=user)).select_related("owner")
    if workspace := readable.filter(pk=workspace_id).first():
        return confine(user, workspace.name_for(user), workspace.pk)
    raise PermissionDenied("The workspace that this key is bound to is no longer shared with you.")
