"""Background jobs. Each is idempotent, and is queued again at start-up if its work is still undone."""

from procrastinate.contrib.django import app

from memories.indexing import maintenance


@app.task(name="memories.build_indexes", queue="indexing", retry=3)
def build_indexes() -> None:
    maintenance.build_indexes()


@app.task(name="memories.reembed", queue="indexing", retry=3)
def reembed() -> None:
    for _ in maintenance.reembed():
        pass
    maintenance.build_indexes()
