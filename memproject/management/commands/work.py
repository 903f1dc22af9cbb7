import asyncio
import logging
import os
import sys
from typing import Any, cast

from django.core.management.base import BaseCommand
from procrastinate.contrib.django import app
from procrastinate.contrib.django.django_connector import DjangoConnector
from procrastinate.exceptions import ConnectorException

from core.redis import channel_layer
from memproject import instance, model_supervisor

logger = logging.getLogger(__name__)
_JOBS_AT_ONCE = {"imports": 3}  # so that one file need not wait for someone's whole history; other queues run one


class Command(BaseCommand):
    help = "Run background jobs, and the local model, until told to stop."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        os.environ["PGAPPNAME"] = instance.WORKER_NAME  # by which `doctor` finds it
        model_supervisor.start()
        channel_layer.start_listening()
        if sys.platform == "linux":  # where it spares the thread above, and so the local model
            os.nice(5)  # requests come first
        with app.replace_connector(cast(DjangoConnector, app.connector).get_worker_connector()):
            asyncio.run(_work())


async def _work() -> None:
    # Without its signal handlers it stops at once, not after a long job. Unfinished work is queued again at start-up.
    async with app.open_async():
        await asyncio.gather(*map(_work_on, {task.queue for task in app.tasks.values()} - {"builtin"}))


async def _work_on(queue: str) -> None:
    """Each queue has a worker of its own, so that a long job holds up only its own kind."""
    while True:  # it gives up when the database goes away, at times without raising
        try:
            await app.run_worker_async(
                queues=[queue],
                name=queue,
                concurrency=_JOBS_AT_ONCE.get(queue, 1),
                delete_jobs="successful",
                install_signal_handlers=False,
            )
        except ConnectorException as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            logger.warning("The queue %s waits for the database: %s", queue, cause)
        await asyncio.sleep(2)
