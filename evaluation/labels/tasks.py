from procrastinate.contrib.django import app


@app.task(name="labels.perform", queue="evaluation")
def perform(pk: int) -> None:
    from evaluation.labels import runner  # with SciPy's optimisers, which the web server has no use for

    runner.perform(pk)
