"""Runs the code blocks of docs/your-app.md against a served instance. Only the address is changed."""

import re
import subprocess
import sys
from pathlib import Path

from psycopg.sql import SQL, Identifier

from tests.memproject.test_serve import connect

ROOT = Path(__file__).resolve().parents[1]
ADDRESS = "http://127.0.0.1:8000"


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))


def everything_in(instance):
    with connect(instance) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        queries = [SQL("SELECT row::text FROM {} AS row").format(Identifier(table)) for (table,) in tables]
        return "\n".join(row for query in queries for (row,) in database.execute(query)).lower()


def test_the_guide_works_as_it_is_printed(caller):
    instance, prompts = caller.instance, []
    caller.model_says(lambda body: prompts.append(str(body["messages"])) or "An apple.")
    page = (ROOT / "docs" / "your-app.md").read_text().replace(ADDRESS, instance.url)
    assert set(re.findall(r"^```(\w+)", page, re.MULTILINE)) == {"sh", "python", "text"}
    assert set(re.findall(r"https?://[\w.:]+", page)) == {instance.url}

    script = f'{blocks(page, "sh")}"$0" -c "$1"'
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script, sys.executable, blocks(page, "python")],
        cwd=ROOT,
        env=instance.environment | {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stdout) == (0, blocks(page, "text")), done.stderr
    assert prompts and all("peanuts" in prompt and "shellfish" not in prompt for prompt in prompts)
    left = everything_in(instance)
    assert "user-2207" in left
    assert [word for word in ("user-1041", "called biscuit", "for my hike", "family plan") if word in left] == []
