"""Decides from its headers whether a large body is worth receiving. The view still makes its own checks afterwards."""

from django.conf import settings
from rest_framework.exceptions import NotAuthenticated

from accounts.authentication import authenticate_key, authenticate_session
from chat.events import Event, error_event_for
from core import executors
from core.api.errors import TooLarge
from transfer.api import upload_too_large
from transfer.serializers import MAX_UPLOAD_BYTES

_TAKE_FILES = ("/v1/imports", "/admin/evaluation/run/add/")


def refusal_of_size(path: str, size: int) -> Event | None:
    if path in _TAKE_FILES:
        return error_event_for(upload_too_large()) if size > MAX_UPLOAD_BYTES else None
    return error_event_for(TooLarge()) if size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE else None


async def refusal_of_sender(headers: dict[str, str]) -> Event | None:
    try:
        await executors.database(_require_a_user, headers)
    except Exception as error:
        return error_event_for(error)
    return None


def _require_a_user(headers: dict[str, str]) -> None:
    if not (authenticate_key(headers, names_user_in_body=True, counts=False) or authenticate_session(headers)):
        raise NotAuthenticated
