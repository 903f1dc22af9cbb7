"""An import's progress, as events for a socket. Redis only says when to look: the figures come from PostgreSQL."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress

from accounts.models import User
from chat.events import Event
from chat.executors import storing
from core.redis import channel_layer
from transfer.importer.progress import topic_of
from transfer.models import TAKING_IN, Status
from transfer.selectors import get_import
from transfer.serializers import ImportSerializer

_SECONDS_UNTOLD = 1  # between looks, without Redis
_SECONDS_TOLD = 10  # with it, in case a message was lost
_SHORTEST_PAUSE = 0.1


async def follow_import(who: Callable[[], Awaitable[User]], import_id: str) -> AsyncGenerator[Event, None]:
    """An event for each change, until it ends. `who` is asked each time, since a key may be revoked meanwhile."""
    loop, news = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: channel_layer.Message) -> None:
        loop.call_soon_threadsafe(news.set)

    job, shown = await storing(get_import, await who(), import_id), None
    with channel_layer.subscribed(topic_of(job), wake), channel_layer.subscribed(channel_layer.GAP, wake):
        while True:
            news.clear()
            job = await storing(get_import, await who(), import_id)
            if (fields := dict(ImportSerializer(job).data)) != shown:
                yield Event("import", shown := fields)
            if job.status not in (*TAKING_IN, Status.EMBEDDING):
                return
            await asyncio.sleep(_SHORTEST_PAUSE)
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), _SECONDS_TOLD if channel_layer.is_listening() else _SECONDS_UNTOLD)
