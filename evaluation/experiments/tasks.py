from procrastinate.contrib.django import app

from evaluation.experiments import aggregates
from evaluation.experiments import shadow as experiment_shadow


@app.periodic(cron="* * * * *")
@app.task(name="experiments.shadow", queue="experiments")
def shadow(timestamp: int = 0) -> None:
    experiment_shadow.shadow()


@app.periodic(cron="*/5 * * * *")
@app.task(name="experiments.recount", queue="experiments")
def recount(timestamp: int = 0) -> None:
    aggregates.recount()
