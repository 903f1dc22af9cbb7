"""Background jobs. Each is idempotent, and is queued again at start-up if its work is still undone."""

from procrastinate.contrib.django import app

from memories.indexing import backlog, maintenance, pending
from memories.models import Pending


@app.periodic(cron="41 * * * *")
@app.task(name="memories.build_indexes", queue="indexing", retry=3)
def build_indexes(timestamp: int = 0) -> None:
    maintenance.build_indexes()


@app.task(name="memories.catch_up", aliases=["transfer.catch_up", "memories.reembed"], queue="embedding")
def catch_up() -> None:
    backlog.catch_up()


@app.periodic(cron="* * * * * */15")
@app.task(name="memories.sweep")
def sweep(timestamp: int = 0) -> None:
    if Pending.objects.exists():
        pending.request_worker()
