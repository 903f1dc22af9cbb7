"""Runs have a queue of their own, so that a long one holds up nothing else."""

from procrastinate.contrib.django import app

from evaluation.runs import services


@app.task(name="evaluation.perform", queue="evaluation")
def perform(pks: list[int]) -> None:
    from evaluation.runs import jobs  # imports SciPy's optimizers, which the web server does not need

    jobs.execute_queued(pks)


@app.periodic(cron="* * * * *")
@app.task(name="evaluation.sweep")
def sweep(timestamp: int = 0) -> None:
    services.fail_abandoned_runs()
