"""Adds, changes and deletes domains. All users share them, so each action needs its Django permission."""

from collections.abc import Sequence

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction

from accounts.models import User
from kos.tools import registry
from kos.tools.models import Domain, Tool
from kos.tools.seed import DOMAINS

_TAKEN = "There is a domain of that name already."


def is_built_in(domain: Domain) -> bool:
    return domain.name in DOMAINS


def _require(user: User, verb: str) -> None:
    if not user.has_perm(f"tools.{verb}_domain"):
        raise PermissionDenied(f"Domains are shared by all users. Ask the operator for the permission to {verb} them.")


def _set_tools(user: User, domain: Domain, names: Sequence[str]) -> None:
    """Tools that this user cannot see stay assigned."""
    known = {entry.name for entry in registry.for_listing(user)}
    if unknown := [name for name in names if name not in known]:
        raise ValidationError({"own_tools": f"There is no tool named {unknown[0]}."})
    domain.tools.set([*Tool.objects.filter(name__in=names), *domain.tools.exclude(name__in=known)])


@transaction.atomic
def save_domain(*, user: User, domain: Domain, own_tools: Sequence[str] | None = None, **fields: object) -> Domain:
    _require(user, "change" if domain.pk else "add")
    if domain.pk and is_built_in(domain) and fields.get("name", domain.name) != domain.name:
        raise ValidationError({"name": "A built-in domain keeps its name."})
    for name, value in fields.items():
        setattr(domain, name, value)
    domain.full_clean()
    try:
        domain.save()
    except IntegrityError:
        raise ValidationError({"name": _TAKEN}) from None
    if own_tools is not None:
        _set_tools(user, domain, own_tools)
    return domain


def delete_domain(*, user: User, domain: Domain) -> None:
    _require(user, "delete")
    if is_built_in(domain):
        raise ValidationError("A built-in domain cannot be deleted. Switch it off instead, with `enabled`.")
    domain.delete()
