"""An import's progress, as events for a socket. Redis only says when to look: the figures come from PostgreSQL."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress

from accounts.models import User
from chat.events import Event
from core import executors
from core.redis import channel_layer
from transfer.importer.progress import topic_of
from transfer.models import FIRST_PASS_STATUSES, Status
from transfer.selectors import get_import
from transfer.serializers import ImportSerializer

_POLL_SECONDS = 1
_POLL_SECONDS_WITH_REDIS = 10  # in case a message was lost
_MIN_PAUSE = 0.1


async def follow_import(get_user: Callable[[], Awaitable[User]], import_id: str) -> AsyncGenerator[Event, None]:
    """An event for each change, until it ends. `get_user` is called each time, since a key may be revoked meanwhile."""
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: channel_layer.Message) -> None:
        loop.call_soon_threadsafe(changed.set)

    job, shown = await executors.run(get_import, await get_user(), import_id), None
    with channel_layer.subscribed(topic_of(job), wake), channel_layer.subscribed(channel_layer.GAP, wake):
        while True:
            changed.clear()
            job = await executors.run(get_import, await get_user(), import_id)
            if (fields := dict(ImportSerializer(job).data)) != shown:
                yield Event("import", shown := fields)
            if job.status not in (*FIRST_PASS_STATUSES, Status.EMBEDDING):
                return
            await asyncio.sleep(_MIN_PAUSE)
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    changed.wait(), _POLL_SECONDS_WITH_REDIS if channel_layer.is_listening() else _POLL_SECONDS
                )
