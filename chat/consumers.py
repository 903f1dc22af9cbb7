"""`/ws/chat`. A turn outlives its socket, and a client that comes back can resume it."""

import asyncio
import json
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from rest_framework.exceptions import NotAuthenticated, PermissionDenied, ValidationError

from accounts.authentication import authenticate_key, authenticate_session
from accounts.confinement import bound_workspace_id
from accounts.models import User
from chat import remote_turns
from chat.api.import_progress import follow_import
from chat.api.native import ChatSerializer, chat_request
from chat.events import Event, error_event_for, refusal
from chat.runner import RunningTurn
from chat.types import ChatRequest
from core import executors
from core.api.parsers import check_container_count
from core.asgi import headers_of

_MAX_REQUEST_ID_LENGTH = 100
_MAX_WATCHED = 10
_FRAMES = ("message", "stop", "resume", "watch")
_Turn = RunningTurn | remote_turns.RemoteTurn


def _user_of(headers: dict[str, str], counts: bool) -> User:
    host = headers.get("host", "")
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        raise PermissionDenied("This host name is not allowed.")
    if user := authenticate_key(headers, counts=counts):
        return user
    # A browser sends its cookies whichever page opens the socket, even one on another port of this host.
    origin = headers.get("origin", "")
    if urlsplit(origin).netloc != host and origin not in settings.CSRF_TRUSTED_ORIGINS:
        raise PermissionDenied("A login works only from Recollect's own pages.")
    if user := authenticate_session(headers):
        return user
    raise NotAuthenticated


class ChatSocket(AsyncWebsocketConsumer):
    _running: _Turn | None = None
    _relay: asyncio.Task[None] | None = None

    def __init__(self) -> None:
        super().__init__()
        self._watches: set[asyncio.Task[None]] = set()

    async def _user(self, counts: bool = True) -> User:
        """Checked again for each message, so that logging out or revoking a key also ends an open socket."""
        return await executors.run(_user_of, headers_of(self.scope), counts)

    async def connect(self) -> None:
        try:
            await self._user(counts=False)  # a refused handshake could not say how long to wait
        except Exception as error:
            error_event_for(error)  # logs what is unexpected
            await self.close()
        else:
            await self.accept()

    async def disconnect(self, code: int) -> None:
        for task in filter(None, [self._relay, *self._watches]):
            task.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        request_id = None
        try:
            frame = _read(text_data or bytes_data or "")
            request_id = frame.get("request_id")
            if frame["type"] == "stop":
                return self._running.stop() if self._running else None
            if frame["type"] == "watch":
                return await self._watch(frame.get("import_id"), request_id)
            if self._running and not self._running.has_ended:
                problem = refusal(409, "A reply is still being written. Wait for it, or send `stop`.", "busy")
                return await self._send(problem, request_id)
            await self._follow(await self._turn_for(frame), request_id)
        except Exception as error:
            await self._refuse(error, request_id)
        return None

    async def _refuse(self, error: Exception, request_id: str | None) -> None:
        problem = error_event_for(error)
        await self._send(problem, request_id)
        if problem.status == 401:
            await self.close(4401)

    async def _watch(self, import_id: object, request_id: str | None) -> None:
        await self._user()
        if not isinstance(import_id, str):
            raise ValidationError({"import_id": "Must be an import's id."})
        if len(self._watches) >= _MAX_WATCHED:
            raise ValidationError({"import_id": f"A socket watches at most {_MAX_WATCHED} imports at once."})
        task = asyncio.create_task(self._report(import_id, request_id))
        self._watches.add(task)
        task.add_done_callback(self._watches.discard)

    async def _report(self, import_id: str, request_id: str | None) -> None:
        try:
            async with aclosing(follow_import(lambda: self._user(counts=False), import_id)) as events:
                async for event in events:
                    await self._send(event, request_id)
        except Exception as error:
            await self._refuse(error, request_id)

    async def _turn_for(self, frame: dict[str, Any]) -> _Turn | None:
        user, request_id = await self._user(), frame.get("request_id")
        if request_id and (bound := bound_workspace_id(user)):
            request_id = f"{bound}:{request_id}"  # a bound key resumes only its own workspace's turns
        if frame["type"] == "resume":
            return remote_turns.find(user.pk, request_id) if request_id else None
        return RunningTurn(await executors.run(_request_in, frame, user), request_id)

    async def _follow(self, turn: _Turn | None, request_id: str | None) -> None:
        if self._relay:
            await self._relay  # the last turn's final events go first
        if turn is None:
            return await self._send(remote_turns.UNKNOWN, request_id)
        self._running, self._relay = turn, asyncio.create_task(self._relay_events(turn, request_id))
        return None

    async def _relay_events(self, turn: _Turn, request_id: str | None) -> None:
        async with aclosing(turn.follow()) as events:
            async for event in events:
                await self._send(event, request_id)

    async def _send(self, event: Event, request_id: str | None) -> None:
        await self.send(json.dumps(event.as_json() | ({"request_id": request_id} if request_id else {})))


def _request_in(frame: dict[str, Any], user: User) -> ChatRequest:
    body = ChatSerializer(data=frame, context={"user": user})
    body.is_valid(raise_exception=True)
    return chat_request(user, body.validated_data)


def _read(data: str | bytes) -> dict[str, Any]:
    check_container_count(data)
    try:
        frame = json.loads(data)
    except (ValueError, RecursionError):
        raise ValidationError("A frame must be a JSON object.", "invalid_json") from None
    if not isinstance(frame, dict) or frame.get("type") not in _FRAMES:
        raise ValidationError({"type": f"Must be one of {', '.join(_FRAMES)}."})
    request_id = frame.get("request_id")
    if request_id is not None and not (isinstance(request_id, str) and len(request_id) <= _MAX_REQUEST_ID_LENGTH):
        raise ValidationError({"request_id": f"Must be a string of at most {_MAX_REQUEST_ID_LENGTH} characters."})
    return frame
