"""Invitations: one-time links to create an ordinary account. Only a hash of the token is stored."""

import secrets
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404
from django.urls import reverse
from django.utils import timezone

from accounts.keys import digest_of
from accounts.models import Invitation, User

VALID_DAYS = 7


def may_invite(user: User) -> bool:
    return user.is_staff and user.has_perm("accounts.add_user")


def invite(*, by: User, note: str = "") -> tuple[Invitation, str]:
    """Returns the invitation and its link's path, which cannot be recovered later."""
    if not may_invite(by):
        raise PermissionDenied("Inviting takes the permission to add users.")
    token, now = secrets.token_urlsafe(32), timezone.now()
    Invitation.objects.filter(expires_at__lte=now).delete()
    expires_at = now + timedelta(VALID_DAYS)
    made = Invitation.objects.create(made_by=by, note=note, digest=digest_of(token), expires_at=expires_at)
    return made, reverse("join", args=[token])


def get_invitation(token: str) -> Invitation:
    """An invitation is valid until it expires or its creator loses the permission to invite."""
    found = Invitation.objects.filter(digest=digest_of(token), expires_at__gt=timezone.now()).first()
    if found is None or not may_invite(found.made_by):
        raise Http404
    return found


@transaction.atomic
def accept(*, invitation: Invitation, user: User) -> User:
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:  # a concurrent submission has used it
        raise Http404
    user.save()
    return user
