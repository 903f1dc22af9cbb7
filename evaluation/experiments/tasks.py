from procrastinate.contrib.django import app

from evaluation.experiments import counting, shadowing


@app.periodic(cron="* * * * *")
@app.task(name="experiments.shadow", queue="experiments")
def shadow(timestamp: int = 0) -> None:
    shadowing.shadow()


@app.periodic(cron="*/5 * * * *")
@app.task(name="experiments.recount", queue="experiments")
def recount(timestamp: int = 0) -> None:
    counting.recount()
