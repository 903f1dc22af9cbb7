"""Periodic jobs. Each finds its own work, so a lost job loses nothing."""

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
