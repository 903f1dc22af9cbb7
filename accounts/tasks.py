from procrastinate.contrib.django import app

from accounts import counters
from accounts.oauth import connections, registration


@app.periodic(cron="47 * * * *")
@app.task(name="accounts.delete_expired")
def delete_expired(timestamp: int = 0) -> None:
    connections.delete_expired()
    registration.delete_unused()
    counters.delete_expired()
