"""For code that handles ASGI requests outside Django's views."""

import asyncio
from typing import Any


def headers_of(scope: Any) -> dict[str, str]:
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}


async def until_disconnect(application: Any, scope: Any, receive: Any, send: Any) -> None:
    """Cancels the application when its client goes. Daphne would let it run for ten seconds more."""
    watcher: asyncio.Task[None] | None = None

    async def watch() -> None:
        await receive()
        gone.reschedule(0)

    async def receive_body() -> Any:
        nonlocal watcher
        if watcher:
            await asyncio.Future()  # only a disconnect can follow the body
        message = await receive()
        if message["type"] == "http.request" and not message.get("more_body"):
            watcher = asyncio.create_task(watch())
        return message

    try:
        async with asyncio.timeout(None) as gone:
            await application(scope, receive_body, send)
    except TimeoutError:
        if not gone.expired():
            raise
    finally:
        if watcher:
            watcher.cancel()
