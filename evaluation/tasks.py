"""Runs have a queue of their own, so that a long one holds up nothing else."""

from procrastinate.contrib.django import app

from evaluation.runs import lifecycle


@app.task(name="evaluation.perform", queue="evaluation")
def perform(pks: list[int]) -> None:
    from evaluation.runs import performing  # with SciPy's optimisers, which the web server has no use for

    performing.perform_queued(pks)


@app.periodic(cron="* * * * *")
@app.task(name="evaluation.sweep")
def sweep(timestamp: int = 0) -> None:
    lifecycle.fail_abandoned_runs()
