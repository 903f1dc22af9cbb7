"""Chat's background jobs. They find their own work, so nothing is lost with a job."""

import time

from procrastinate.contrib.django import app

from chat import closing, summaries

_SECONDS_A_RUN = 50


@app.periodic(cron="* * * * * */15")
@app.task(name="chat.tidy")
def tidy(timestamp: int = 0) -> None:
    closing.finish_abandoned()
    deadline = time.monotonic() + _SECONDS_A_RUN  # a slow model must not keep other jobs waiting for long
    for conversation in summaries.idle_conversations()[:100]:
        if time.monotonic() < deadline:
            summaries.summarize(conversation)
