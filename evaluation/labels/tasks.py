from procrastinate.contrib.django import app


@app.task(name="labels.perform", queue="evaluation")
def perform(pk: int) -> None:
    from evaluation.labels import jobs  # imports SciPy's optimizers, which the web server does not need

    jobs.execute(pk)
