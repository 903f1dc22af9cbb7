"""Maintenance of the job queue."""

from procrastinate.contrib.django import app
from procrastinate.exceptions import UniqueViolation
from procrastinate.jobs import Status

from kos.mcp import tasks  # noqa: F401  The worker looks for tasks only at the top of an app.


@app.periodic(cron="* * * * *")
@app.task(name="memproject.retry_stalled")
async def retry_stalled(timestamp: int = 0) -> None:
    """Requeue jobs whose worker died, which would otherwise stay running for ever. Every job is idempotent."""
    for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=60):
        try:
            await app.job_manager.retry_job(job)
        except UniqueViolation:  # an identical job already holds the queueing lock
            await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
