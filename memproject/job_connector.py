"""The worker's connections for its queues. Each connection is a PostgreSQL process, so it keeps few."""

import asyncio
from collections.abc import Iterable
from typing import Any

from procrastinate import PsycopgConnector
from procrastinate.connector import Notify
from procrastinate.contrib.django.utils import connector_params
from procrastinate.manager import get_channel_for_queues

from memproject import db_pool


class JobConnector(PsycopgConnector):
    def __init__(self, queues: Iterable[str]) -> None:
        super().__init__(kwargs=connector_params(), configure=db_pool.set_job_queue_deadlines, min_size=1, max_size=2)
        self._channels = get_channel_for_queues(queues)
        self._listeners: dict[str, Notify] = {}
        self._listening = asyncio.Lock()

    async def listen_notify(self, on_notification: Notify, channels: Iterable[str]) -> None:
        """The first queue to ask listens for all. If it stops, the next takes over."""
        self._listeners |= dict.fromkeys(channels, on_notification)
        async with self._listening:
            await super().listen_notify(self._pass_on, self._channels)

    async def _pass_on(self, *, channel: str, **notification: Any) -> None:
        if listener := self._listeners.get(channel):
            await listener(channel=channel, **notification)
