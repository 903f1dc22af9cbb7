"""Requests that a user has saved under a name, to send again by typing `/name`."""

import re
from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404

from accounts.models import User
from core.cleaning import clean_text
from kos.work.matching import clean_field
from kos.work.models import MAX_NAME_LENGTH, MAX_REQUEST_LENGTH, SavedRequest
from kos.work.plans import lock_plans

MAX_SAVED = 100
NAME = rf"\w[\w-]{{0,{MAX_NAME_LENGTH - 1}}}"
URL = "/requests"


def clean_name(name: str) -> str:
    name = name.strip().removeprefix("/").lower()
    if not re.fullmatch(NAME, name):
        problem = f"Must be one word of up to {MAX_NAME_LENGTH} letters, digits and hyphens, such as weekly-review."
        raise ValidationError({"name": problem})
    return name


def saved_by(user: User) -> QuerySet[SavedRequest]:
    return SavedRequest.objects.filter(user=user).order_by("name")


def find_request(user: User, name: str) -> SavedRequest | None:
    return saved_by(user).filter(name=clean_text(name).removeprefix("/").lower()).first()


def get_request(user: User, name: str) -> SavedRequest:
    if saved := find_request(user, name):
        return saved
    raise Http404("You have no saved request of that name.")


def _store(saved: SavedRequest, name: str, text: str) -> SavedRequest:
    saved.name, saved.text = clean_name(name), clean_field("text", text, MAX_REQUEST_LENGTH, one_line=False)
    others = saved_by(saved.user).exclude(pk=saved.pk)
    if others.filter(name=saved.name).exists():
        raise ValidationError({"name": f"You already have a request called /{saved.name}."})
    if others.count() >= MAX_SAVED and not saved.pk:
        raise ValidationError(f"You can save at most {MAX_SAVED} requests. Delete one first.")
    saved.save()
    return saved


@transaction.atomic
def save_request(*, user: User, name: str, text: str, given: Sequence[int] = ()) -> SavedRequest:
    lock_plans(user)
    return _store(SavedRequest(user=user, given=list(given)), name, text)


@transaction.atomic
def change_request(
    *, user: User, current: str, name: str | None = None, text: str | None = None, given: Sequence[int] = ()
) -> SavedRequest:
    lock_plans(user)
    saved = get_request(user, current)
    saved.given = sorted({*saved.given, *given})
    return _store(saved, saved.name if name is None else name, saved.text if text is None else text)


def delete_request(*, user: User, name: str) -> None:
    get_request(user, name).delete()
