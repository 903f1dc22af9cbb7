import asyncio
from typing import Any, cast

from django.core.management.base import BaseCommand
from procrastinate.contrib.django import app
from procrastinate.contrib.django.django_connector import DjangoConnector

from memproject import supervisor


class Command(BaseCommand):
    help = "Run background jobs, and the local model, until told to stop."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        supervisor.start()
        with app.replace_connector(cast(DjangoConnector, app.connector).get_worker_connector()):
            asyncio.run(_work())


async def _work() -> None:
    # Without its signal handlers it stops at once, not after a long job. Unfinished work is queued again at start-up.
    async with app.open_async():
        await app.run_worker_async(delete_jobs="successful", install_signal_handlers=False)
