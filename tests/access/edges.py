"""The websocket and `/mcp`, which are served beside Django, called in this process."""

import json

from asgiref.sync import async_to_sync
from channels.testing import HttpCommunicator, WebsocketCommunicator

from chat.api import mcp
from chat.consumers import ChatSocket

_PATIENCE = 60


def _headers(key, **more):
    headers = {"host": "localhost", **({"authorization": f"Bearer {key}"} if key else {}), **more}
    return [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]


@async_to_sync
async def over_socket(key, frames):
    """The events that each frame brings, or None if the socket is refused."""
    socket = WebsocketCommunicator(ChatSocket.as_asgi(), "/ws/chat", _headers(key, origin="http://localhost"))
    if not (await socket.connect(_PATIENCE))[0]:
        await socket.disconnect()
        return None
    answers = []
    for frame in frames:
        await socket.send_json_to(frame)
        events = []
        while frame["type"] != "stop" and not (events and events[-1]["type"] in ("done", "error")):
            events.append(await socket.receive_json_from(_PATIENCE))
        answers.append(events)
    await socket.disconnect()
    return answers


@async_to_sync
async def over_mcp(key, method, workspace="", headers=None, **params):
    """The status, the headers and the body."""
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    accept = "application/json, text/event-stream"
    headers = _headers(key, content_type="application/json", accept=accept, **(headers or {}))
    caller = HttpCommunicator(mcp.application, "POST", f"/mcp?workspace={workspace}", body, headers)
    response = await caller.get_response(_PATIENCE)
    return response["status"], dict(response["headers"]), json.loads(response["body"])
