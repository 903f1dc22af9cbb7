"""Connections. Each has an API key, so binding, limits, revoking and the end of an account work as they do for keys."""

from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, RefreshToken, clear_expired, refresh_token_expire_timedelta

from accounts.keys import digest_of, revoke_keys, user_for_digest
from accounts.models import ApiKey, Connection, User
from accounts.oauth import tokens

# Until then the client's registration is kept too, so that it can connect again.
_KEPT_AFTER_REVOKING = timedelta(days=90)


def connect(
    *, user: User, client: Application, token_family: UUID, host: str, workspace_id: int | None, is_read_only: bool
) -> Connection:
    """Replaces the client's earlier connection, or choosing less access would leave it the old access too."""
    revoke_keys(user.keys.filter(connection__client=client))
    key = ApiKey.objects.create(
        user=user, name=client.name, workspace_id=workspace_id, prefix="OAuth", digest=digest_of(tokens.generate())
    )
    return Connection.objects.create(
        key=key, client=client, token_family=token_family, host=host, is_read_only=is_read_only
    )


def _renewable_families() -> QuerySet:
    oldest = timezone.now() - refresh_token_expire_timedelta()
    return RefreshToken.objects.filter(revoked=None, access_token__expires__gt=oldest).values("token_family")


def active_connections(user: User) -> QuerySet[Connection]:
    mine = Connection.objects.filter(key__user=user, key__revoked_at=None, token_family__in=_renewable_families())
    return mine.select_related("key__workspace__owner").order_by("-id")


def may_refresh(token_family: UUID) -> bool:
    return Connection.objects.filter(
        token_family=token_family, key__revoked_at=None, key__user__is_active=True
    ).exists()


def user_for_token(secret: str, resource: str) -> User | None:
    valid = AccessToken.objects.filter(
        token_checksum=digest_of(secret), expires__gt=timezone.now(), resource=[resource]
    )
    connection = Connection.objects.filter(token_family__in=valid.values("refresh_token__token_family"))
    found = connection.values_list("key__digest", "is_read_only").first()
    if found is None or (user := user_for_digest(found[0])) is None:
        return None
    user.is_read_only = found[1]
    return user


def delete_expired() -> None:
    """Ends the connections that can no longer be renewed, and deletes the tokens of all that have ended."""
    keys = ApiKey.objects.filter(connection__isnull=False)
    revoke_keys(keys.exclude(connection__token_family__in=_renewable_families()))
    keys.filter(revoked_at__lt=timezone.now() - _KEPT_AFTER_REVOKING).delete()
    going_on = Connection.objects.filter(key__revoked_at=None).values("token_family")
    RefreshToken.objects.exclude(token_family__in=going_on).delete()
    clear_expired()
