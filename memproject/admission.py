"""Decides from its headers whether a large body is worth receiving. The view still makes its own checks afterwards."""

from django.conf import settings
from rest_framework.exceptions import NotAuthenticated

from accounts.authentication import bearer_of, login_of
from chat.events import Event, refusal_for
from core import executors
from core.api.errors import TooLarge
from transfer.api import upload_too_large
from transfer.serializers import LARGEST_UPLOAD

_TAKE_FILES = ("/v1/imports", "/admin/evaluation/run/add/")


def refusal_of_size(path: str, size: int) -> Event | None:
    if path in _TAKE_FILES:
        return refusal_for(upload_too_large()) if size > LARGEST_UPLOAD else None
    return refusal_for(TooLarge()) if size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE else None


async def refusal_of_sender(headers: dict[str, str]) -> Event | None:
    try:
        await executors.database(_require_a_user, headers)
    except Exception as error:
        return refusal_for(error)
    return None


def _require_a_user(headers: dict[str, str]) -> None:
    if not (bearer_of(headers, names_user_in_body=True, counts=False) or login_of(headers)):
        raise NotAuthenticated
