from procrastinate.contrib.django import app

from chat import feedback
from evaluation.dashboard import aggregates, traffic


@app.periodic(cron="* * * * *")
@app.task(name="dashboard.fold", queue="tallies")
def fold(timestamp: int = 0) -> None:
    aggregates.fold()


@app.periodic(cron="17 * * * *")
@app.task(name="dashboard.delete_old_figures")
def delete_old_figures(timestamp: int = 0) -> None:
    traffic.delete_old_calls()
    feedback.delete_orphans()
