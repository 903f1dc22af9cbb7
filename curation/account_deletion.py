"""Forgets a whole account."""

from dataclasses import dataclass

from django.contrib.admin.models import LogEntry
from django.contrib.auth import SESSION_KEY
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404

from accounts.access import Grant, Scope
from accounts.models import GatewayMember, Share, User, Workspace
from chat.models import Turn
from core.redis import invalidation
from curation import audit
from curation.models import Action
from memories.counts import COUNTED
from memories.deletion import forgetting, offers
from memories.indexing import entries, hnsw
from memories.models import Conversation, IndexSize, Memory, MemoryType
from routing.models import Trace

_signer = signing.TimestampSigner(salt="account-deletion")


@dataclass(frozen=True)
class Inventory:
    """What would be deleted with an account."""

    memories: int
    pages: int
    conversations: int
    workspaces: int
    messages_elsewhere: int  # of their chats in other people's workspaces
    guests: int  # people who lose a workspace that was shared with them
    gateway_members: int


def _accounts(user: User) -> list[User]:
    """The user, and those who could reach their accounts only through the user's gateway keys."""
    members = GatewayMember.objects.filter(holder=user, user__is_staff=False, user__is_superuser=False)
    keyless = members.select_related("user").exclude(
        user__in=User.objects.filter(keys__revoked_at=None, keys__pk__gt=0)
    )
    return [user, *(member.user for member in keyless if not member.user.has_usable_password())]


def _said_elsewhere(accounts: list[User]) -> QuerySet[Memory]:
    turns = Turn.objects.filter(user__in=accounts).exclude(conversation__owner__in=accounts)
    return Memory.objects.filter(pk__in=[pk for pair in turns.values_list("question", "reply") for pk in pair if pk])


def inventory(user: User) -> Inventory:
    accounts = _accounts(user)
    guests = Share.objects.filter(workspace__owner__in=accounts).exclude(user__in=accounts)
    return Inventory(
        memories=Memory.objects.filter(COUNTED, owner__in=accounts).count(),
        pages=Memory.objects.filter(type=MemoryType.PAGE, owner__in=accounts).count(),
        conversations=Conversation.objects.filter(owner__in=accounts).count(),
        workspaces=Workspace.objects.filter(owner__in=accounts).count(),
        messages_elsewhere=_said_elsewhere(accounts).count(),
        guests=guests.values("user").distinct().count(),
        gateway_members=len(accounts) - 1,
    )


def may_delete(actor: User, user: User) -> bool:
    is_above = actor.is_superuser or (actor.has_perm("accounts.delete_user") and not user.is_superuser)
    return actor.pk == user.pk or is_above


def check_may_leave(user: User) -> None:
    """Without a superuser, anyone who reads the server's log could claim the instance."""
    if user.is_superuser and not User.objects.filter(is_superuser=True, is_active=True).exclude(pk=user.pk).exists():
        raise ValidationError(
            "This is the last superuser, so it cannot be deleted. Make someone else a superuser first.",
            "last_superuser",
        )


def check_confirmation(user: User, typed: str) -> None:
    """The password; or the name, for an account that has none."""
    if not user.has_usable_password():
        if typed.strip() != user.username:
            raise ValidationError("That is not your username. Nothing was deleted.")
    elif not user.check_password(typed):
        raise ValidationError("That is not your password. Nothing was deleted.")


def make_token(user: User) -> str:
    return _signer.sign(str(user.pk))


def check_token(user: User, token: str) -> None:
    try:
        is_theirs = _signer.unsign(token, max_age=offers.LIFETIME) == str(user.pk)
    except signing.BadSignature:
        is_theirs = False
    if not is_theirs:
        raise Http404("This token is unknown or expired. Ask again what would be deleted.")


def _end_sessions(user_ids: list[int]) -> None:
    wanted, store = {str(pk) for pk in user_ids}, SessionStore()
    sessions = Session.objects.values_list("pk", "session_data").iterator()
    Session.objects.filter(
        pk__in=[pk for pk, data in sessions if store.decode(data).get(SESSION_KEY) in wanted]
    ).delete()


@transaction.atomic
def delete_account(*, actor: User, user: User) -> int:
    """Returns the number of deleted memories."""
    if not may_delete(actor, user):
        raise PermissionDenied("You may not delete this account.")
    # Lock the superusers, so that the last two cannot delete themselves at the same time.
    locked = User.objects.filter(Q(is_superuser=True) | Q(pk=user.pk)).order_by("pk").select_for_update(no_key=True)
    current = next((each for each in locked if each.pk == user.pk), None)
    if current is None:
        raise Http404("There is no such account.")
    check_may_leave(current)
    accounts = _accounts(current)
    user_ids = [account.pk for account in accounts]
    elsewhere = _said_elsewhere(accounts)
    # Their messages are deleted even from a workspace that is no longer shared with them.
    reached = Workspace.objects.filter(Q(owner__in=accounts) | Q(pk__in=elsewhere.values("workspace")))
    scope = Scope(actor, tuple(Grant(each.pk, each.owner_id, each.name, can_write=True) for each in reached))
    entries.lock_workspaces(scope.workspace_ids)
    if IndexSize.objects.filter(workspace__owner__in=accounts, passages__gte=hnsw.LARGE).exists():
        hnsw.request_build()  # which drops the index of a workspace that is gone
    traces = Trace.objects.filter(user__in=accounts)
    while batch := list(traces.values_list("pk", flat=True)[:5000]):
        traces.filter(pk__in=batch).only("pk").delete()
    theirs = Memory.objects.filter(owner__in=accounts) | elsewhere
    gone = forgetting.forget_all(scope=scope, memories=theirs, leaving=user_ids)
    _end_sessions(user_ids)
    LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(User), object_id__in=user_ids).delete()
    ids = [f"user_{pk}" for pk in user_ids]
    audit.record(actor=actor, action=Action.DELETE_ACCOUNT, ids=ids, owner_ids=user_ids)
    invalidation.drop_cached(user_ids)
    # Traces and threads are written without a workspace's lock. Their writers now wait, and then fail instead of this.
    list(Workspace.objects.filter(owner__in=user_ids).select_for_update())
    list(User.objects.filter(pk__in=user_ids).select_for_update())
    User.objects.filter(pk__in=user_ids).delete()
    return len(gone)
