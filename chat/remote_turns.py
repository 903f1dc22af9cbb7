"""Lets a socket follow, and stop, a turn that runs on another server."""

import asyncio
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import asdict

from chat import runner
from chat.events import Event, refusal
from core.redis import channel_layer

WANTED, STOP = "turn.wanted", "turn.stop"
UNKNOWN = refusal(404, "That turn is not running here. Its conversation has what was kept.", "unknown_request")
_HEARTBEAT_SECONDS = 1
_FIRST_EVENT_SECONDS = 2  # to wait for the server that has the turn
_NEXT_EVENT_SECONDS = 10


class RemoteTurn:
    """Like `RunningTurn`. If no server has the turn, or an event is lost on the way, its last event says so."""

    def __init__(self, user_id: int, request_id: str) -> None:
        self._turn = {"user_id": user_id, "request_id": request_id}
        self.has_ended = False

    def stop(self) -> None:
        channel_layer.publish(STOP, **self._turn)

    async def follow(self) -> AsyncGenerator[Event, None]:
        loop, address = asyncio.get_running_loop(), f"turn.{uuid.uuid4().hex}"
        received: asyncio.Queue[channel_layer.Message] = asyncio.Queue()

        def receive(message: channel_layer.Message) -> None:
            loop.call_soon_threadsafe(received.put_nowait, message)

        with channel_layer.subscribed(address, receive):
            channel_layer.publish(WANTED, address=address, **self._turn)
            expected = 0
            while not self.has_ended:
                event = UNKNOWN
                with suppress(TimeoutError):
                    message = await asyncio.wait_for(
                        received.get(), _NEXT_EVENT_SECONDS if expected else _FIRST_EVENT_SECONDS
                    )
                    if message["number"] == expected:
                        event = Event(**message["event"])
                expected, self.has_ended = expected + 1, event.is_last
                if event.type != "quiet":
                    yield event


def find(user_id: int, request_id: str) -> runner.RunningTurn | RemoteTurn | None:
    return runner.find(user_id, request_id) or (
        RemoteTurn(user_id, request_id) if channel_layer.is_listening() else None
    )


def answer(message: channel_layer.Message) -> None:
    if turn := runner.find(message["user_id"], message["request_id"]):
        runner.run_in_background(_send(turn, message["address"]))


def stop(message: channel_layer.Message) -> None:
    if turn := runner.find(message["user_id"], message["request_id"]):
        turn.stop()


async def _send(turn: runner.RunningTurn, address: str) -> None:
    number = 0
    async with aclosing(turn.follow(_HEARTBEAT_SECONDS)) as events:
        async for event in events:
            channel_layer.publish(address, number=number, event=asdict(event))
            number += 1
