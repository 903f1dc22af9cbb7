import asyncio
import logging
import os
import sys
from typing import Any

from django.core.management.base import BaseCommand
from procrastinate.contrib.django import app
from procrastinate.exceptions import ConnectorException

from core.cleaning import first_line
from core.redis import channel_layer
from memproject import instance, model_supervisor
from memproject.job_connector import JobConnector

logger = logging.getLogger(__name__)
_JOBS_AT_ONCE = {"imports": 3}  # so that one file need not wait for someone's whole history; other queues run one


class Command(BaseCommand):
    help = "Run background jobs, and the local model, until told to stop."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        os.environ["PGAPPNAME"] = instance.WORKER_NAME  # `doctor` finds the worker by this name
        model_supervisor.start()
        channel_layer.start_listening()
        if sys.platform == "linux":  # there nice is per thread, so the local model keeps its priority
            os.nice(10)  # requests come first; any lower, and it would starve while holding a workspace's lock
        queues = {task.queue for task in app.tasks.values()} - {"builtin"}
        with app.replace_connector(JobConnector(queues)):
            asyncio.run(_work(queues))


async def _work(queues: set[str]) -> None:
    # Without signal handlers the worker stops at once, even in a long job. Unfinished work is requeued at start-up.
    async with app.open_async():
        await asyncio.gather(*map(_work_on, queues))


async def _work_on(queue: str) -> None:
    """Each queue has a worker of its own, so that a long job holds up only its own kind."""
    while True:  # the worker exits when the database goes down, sometimes without raising
        try:
            await app.run_worker_async(
                queues=[queue],
                name=queue,
                concurrency=_JOBS_AT_ONCE.get(queue, 1),
                delete_jobs="successful",
                install_signal_handlers=False,
            )
        except ConnectorException as error:
            logger.warning("The queue %s waits for the database: %s", queue, first_line(error.__cause__ or error))
        await asyncio.sleep(2)
