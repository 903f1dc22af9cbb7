from procrastinate.contrib.django import app

from kos.tools import calls


@app.periodic(cron="17 * * * *")
@app.task(name="tools.delete_old_calls")
def delete_old_calls(timestamp: int = 0) -> None:
    calls.delete_old()
