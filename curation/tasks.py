"""Curation's background jobs. They find their own work, so nothing is lost with a job."""

from procrastinate.contrib.django import app

from curation import duplicates, retention


@app.periodic(cron="* * * * *")
@app.task(name="curation.find_duplicates")
def find_duplicates(timestamp: int = 0) -> None:
    duplicates.find_duplicates()


@app.periodic(cron="*/10 * * * *")
@app.task(name="curation.enforce_retention")
def enforce_retention(timestamp: int = 0) -> None:
    retention.enforce_retention()
