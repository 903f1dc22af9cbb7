"""The worker's own upkeep."""

from procrastinate.contrib.django import app
from procrastinate.exceptions import UniqueViolation
from procrastinate.jobs import Status

from kos.mcp import tasks  # noqa: F401  The worker looks for tasks only at the top of an app.


@app.periodic(cron="* * * * *")
@app.task(name="memproject.retry_stalled")
async def retry_stalled(timestamp: int = 0) -> None:
    """A job whose worker died would count as running for ever. Every job is safe to repeat."""
    for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=60):
        try:
            await app.job_manager.retry_job(job)
        except UniqueViolation:  # of its queueing lock: another of its kind is waiting already
            await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
