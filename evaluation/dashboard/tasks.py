from procrastinate.contrib.django import app

from evaluation.dashboard import tallies


@app.periodic(cron="* * * * *")
@app.task(name="dashboard.fold", queue="tallies")
def fold(timestamp: int = 0) -> None:
    tallies.fold()
