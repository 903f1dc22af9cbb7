from procrastinate.contrib.django import app

from kos.work import indexing


@app.periodic(cron="* * * * *")
@app.task(name="work.index_pending", queue="indexing", queueing_lock="work.index_pending")
def index_pending(timestamp: int = 0) -> None:
    indexing.index_pending()
