"""The background job of asking a language model about doubtful pairs."""

from procrastinate.contrib.django import app

from memories.changes.model_review import review_pairs


@app.periodic(cron="* * * * *")
@app.task(name="memories.review_pairs")
def review(timestamp: int = 0) -> None:
    review_pairs()
