"""Gateway keys: all users of a client such as Open WebUI share one key, and each gets an account of their own."""

import hashlib
import re
from collections.abc import Mapping

from django.contrib.auth.hashers import make_password
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from accounts.confinement import confine, confined_to
from accounts.models import GatewayMember, User
from core.cleaning import clean_header, clean_text

_USER_HEADERS = ("x-openwebui-user-id", "x-recollect-user", "x-openwebui-user-email")
_MAX_NAME_LENGTH = 255


def is_gateway(user: User) -> bool:
    """Whether the request's API key is a gateway key."""
    return user.key_is_gateway


def forwarded_name(headers: Mapping[str, str]) -> str:
    return next(filter(None, (clean_header(headers.get(name, "")) for name in _USER_HEADERS)), "")


def member(holder: User, name: str) -> User:
    """The named user's account, created on first use. The name is required, or all users would share one memory."""
    if not holder.is_staff:
        raise PermissionDenied("A gateway key works only while its holder is staff.")
    name = clean_text(name).strip()
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise ValidationError(
            f"A gateway key must say whose request this is, in at most {_MAX_NAME_LENGTH} characters: send the header "
            "X-Recollect-User, or in Open WebUI set ENABLE_FORWARD_USER_INFO_HEADERS=true.",
            "missing_user",
        )
    found = GatewayMember.objects.select_related("user").filter(holder=holder, name=name).first()
    user = found.user if found else _create_member(holder, name)
    if not user.is_active:
        raise PermissionDenied("This user's account is switched off.")
    user.key_limits = holder.key_limits
    user.always_write_answers |= holder.always_write_answers  # a member has no login with which to choose it
    return confine(user, confined_to(holder))


@transaction.atomic
def _create_member(holder: User, name: str) -> User:
    User.objects.select_for_update(no_key=True).get(pk=holder.pk)  # a client's first requests arrive concurrently
    if found := GatewayMember.objects.filter(holder=holder, name=name).first():
        return found.user
    readable, unique = re.sub(r"[^\w.@-]", "", name)[:40], hashlib.sha256(f"{holder.pk}:{name}".encode()).hexdigest()
    user = User.objects.create(
        username=f"{holder.username[:90]}+{readable}.{unique[:8]}",
        password=make_password(None),
        timezone=holder.timezone,
    )
    GatewayMember.objects.create(holder=holder, name=name, user=user)
    return user
