from procrastinate.contrib.django import app

from routing import traces


@app.periodic(cron="7 * * * *")
@app.task(name="routing.delete_old_traces")
def delete_old_traces(timestamp: int = 0) -> None:
    traces.delete_old()
