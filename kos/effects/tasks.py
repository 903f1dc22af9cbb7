from procrastinate.contrib.django import app

from kos.effects import deletion


@app.periodic(cron="23 3 * * *")
@app.task(name="effects.clear_old_words")
def clear_old_words(timestamp: int = 0) -> None:
    deletion.clear_old_words()
