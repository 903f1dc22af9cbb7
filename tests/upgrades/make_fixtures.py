"""Made the files in da7a165/. They stand for what users have on their disks, so they never change.

mkdir old && git archive da7a165 | tar -x -C old
.venv/bin/python -m tests.upgrades.make_fixtures old tests/upgrades/da7a165
"""

import json
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.memproject.instances import Instance, wait_for
from tests.upgrades import filling, services
from tests.upgrades.homes import database_programs, running_database

QUEUED = "The upload that was still queued."
_LISTS = """
    /v1/memories /v1/memories?type=page /v1/memories?type=summary /v1/conversations /v1/pages /v1/threads /v1/plans
    /v1/workspaces /v1/images /v1/imports /v1/tools/calls /v1/domains /api/v1/auth/keys
""".split()
_PAGES = """
    / /settings /settings/password /import /memory /memory/topics /memory/about-me /memory/review /memory/data /wiki
    /wiki/new /wiki/graph /today /today/2026-03-06 /threads /threads?status=closed /workspaces /tools
    /dashboard?period=all /dashboard/traces?period=all /dashboard/figures.csv?period=all
""".split()


def answers_of(person):
    """What the API gives, by address."""
    answers = {path: person.listed(path) for path in _LISTS}
    single = ["/api/v1/auth/me", "/v1/kos/session"]
    single += [f"/api/v1/chats/{each['id']}" for each in answers["/v1/conversations"]]
    single += [f"/v1/threads/{each['id']}" for each in answers["/v1/threads"]]
    for page in answers["/v1/pages"]:
        single.append(f"/v1/pages/{page['id']}")
        single += [f"/v1/pages/{page['id']}/history/{version}" for version in range(1, page["version"] + 1)]
    return answers | {path: person.get(path) for path in single}


def pages_of(person, answers):
    pages = [*_PAGES, f"/c/{answers['/v1/conversations'][0]['id']}"]
    pages += [f"/threads/{each['id']}" for each in answers["/v1/threads"]]
    pages += [f"/wiki/{each['id']}{view}" for each in answers["/v1/pages"] for view in ("", "/history")]
    return pages + sorted(set(re.findall(r"/dashboard/traces/\w+", person.page("/dashboard/traces?period=all").text)))


def fill(instance):
    people = filling.make_accounts(instance)
    ada = people["ada"]
    keys = filling.make_keys(ada)
    filling.connect_services(instance, ada)
    for step in (filling.chat, filling.import_files, filling.write_wiki, filling.plan_work, filling.curate):
        print(step.__name__, flush=True)
        step(ada)
    filling.share(**people)
    evaluation = filling.evaluate(ada)
    with running_database(instance) as database:
        wait_for(lambda: database.execute("SELECT 1 FROM evaluation_run WHERE status = 'done'").fetchone(), 300, 1)
    wait_for(lambda: ada.listed("/v1/memories?type=summary"), 300, 1)
    users = {}
    for name, person in people.items():
        answers = answers_of(person)
        login = {"password": filling.PASSWORD, "session": person.browser.cookies["recollect_session"]}
        users[name] = {"key": person.key, **login, "pages": pages_of(person, answers), "answers": answers}
    manifest = {
        "about": "Made by make_fixtures.py with commit da7a165. Every key, password and secret is for tests only.",
        "remembered": filling.REMEMBERED,
        "forgotten": filling.FORGOTTEN,
        "queued_in_home": QUEUED,
        "other_keys": keys,
        "evaluation_pages": evaluation,
        "users": users,
    }
    return ada, manifest


def make(checkout, target, scratch):
    variables = {"RECOLLECT_IMAGE_URL": services.MODEL_URL, "RECOLLECT_IMAGE_KEY": services.MODEL_KEY}
    with services.running_services(), Instance(scratch, PYTHONPATH=str(checkout), **variables) as instance:
        instance.cwd = checkout
        instance.environment["RECOLLECT_IDLE"] = "5"
        ada, manifest = fill(instance.start())
        for command in (["backup", target / "backup.zip"], ["export", "ada", target / "export.zip"]):
            assert instance.run(*command).returncode == 0
        instance.stop()

        # The home is stopped with work still to do. Its data folder is large and tied to one platform, hence a dump.
        instance.start("--only", "server")
        ada.upload("queued.md", QUEUED)
        with running_database(instance) as database:
            dump = [database_programs(instance) / "pg_dump", "--no-owner", f"--dbname={database.info.dsn}"]
            sql = subprocess.run(dump, capture_output=True, check=True).stdout
        (target / "home-database.sql.xz").write_bytes(lzma.compress(sql))
        (target / "home").mkdir(exist_ok=True)
        for name in ("secret-key", "address"):
            shutil.copyfile(instance.home / name, target / "home" / name)
    (target / "manifest.json").write_text(json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    checkout, target = (Path(each).resolve() for each in sys.argv[1:])
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        make(checkout, target, Path(scratch))
