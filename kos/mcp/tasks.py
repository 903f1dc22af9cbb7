"""The background job of checking the servers."""

from procrastinate.contrib.django import app

from kos.mcp.services import check_due_servers


@app.periodic(cron="* * * * *")
@app.task(name="kos.check_servers", queue="servers")  # a server that hangs must not hold up other jobs
def check_servers(timestamp: int = 0) -> None:
    check_due_servers()
