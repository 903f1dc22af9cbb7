"""Chat's background jobs. They find their own work, so nothing is lost with a job."""

import logging
import time

from procrastinate.contrib.django import app

from chat import backlog, closing, deletion, stored_responses, summaries

logger = logging.getLogger(__name__)

_SECONDS_A_RUN = 15


@app.periodic(cron="* * * * * */15")
@app.task(name="chat.tidy", queueing_lock="chat.tidy", priority=-1)  # at most one waits, and behind any other job
def tidy(timestamp: int = 0) -> None:
    closing.finish_abandoned()
    deletion.delete_emptied_chats()
    stored_responses.delete_expired()
    deadline = time.monotonic() + _SECONDS_A_RUN  # a slow model must not keep other jobs waiting for long
    for conversation in summaries.idle_conversations()[:100]:
        if time.monotonic() > deadline:
            break
        try:
            summaries.summarize(conversation)
        except Exception:  # one failing conversation must not block the older ones
            logger.exception("Conversation %s could not be summarized.", conversation.public_id)
    backlog.work_until(deadline)
