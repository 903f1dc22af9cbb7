"""One instance's life: restored from the first release, upgraded, examined, backed up, and its processes killed.

first_release/ holds a backup and an export of an instance that commit b76d382 made, and what its API then answered.
They stand for what users have on their disks, so they never change.
"""

import json
import stat
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from django.core.management import call_command
from django.db import connection as django_connection

from tests.memproject.instances import Instance, is_alive, wait_for
from tests.memproject.test_serve import connect, the_one_line, url_of

FIRST = Path(__file__).parent / "first_release"
THEN = json.loads((FIRST / "answers.json").read_text())
KEY = THEN["key"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Instance(tmp_path_factory.mktemp("operated")) as instance:
        restored = instance.run("restore", FIRST / "backup.zip")
        assert restored.returncode == 0, restored.stderr
        (instance.home / "backups").mkdir(0o700)
        for number in range(1, 4):
            (instance.home / "backups" / f"before-upgrade-200{number}-schema{number}.zip").touch(0o600)
        yield instance.start()


def altered(path, name, change):
    with zipfile.ZipFile(FIRST / "backup.zip") as original, zipfile.ZipFile(path, "w") as copy:
        for part in original.namelist():
            copy.writestr(part, change(original.read(part)) if part == name else original.read(part))
    return path


def test_the_first_release_opens_whole(served):
    for kind in ("memories", "conversations"):
        now = served.call(f"/v1/{kind}", key=KEY)["results"]
        assert [{field: item[field] for field in THEN[kind][0]} for item in now] == THEN[kind]
    found = served.call("/v1/memory/protocol/search", {"query": "Who has the spare key?"}, KEY)
    assert found["answer"][0]["content"] == "The spare key is with Nadia."
    assert served.call("/v1/conversations/conv_1", key=KEY)["messages"][0]["content"] == "Who has the spare key?"
    with connect(served) as connection:
        runs = connection.execute("SELECT dataset, status, metrics->'recall@5' FROM evaluation_run").fetchall()
        assert runs == [("tiny", "done", 1)]
        assert connection.execute("SELECT status FROM transfer_import").fetchall() == [("done",)]


def test_an_upgrade_is_backed_up_first_and_the_oldest_backup_goes(served):
    *older, latest = sorted((served.home / "backups").iterdir())
    assert [path.stem[-1] for path in older] == ["2", "3"] and latest.stat().st_size
    assert str(latest) in served.output and "forgotten" in served.output
    with zipfile.ZipFile(latest) as taken, zipfile.ZipFile(FIRST / "backup.zip") as first:
        assert (
            json.loads(taken.read("manifest.json"))["migrations"]
            == json.loads(first.read("manifest.json"))["migrations"]
        )


def test_an_automatic_backup_expires_while_serving(served):
    old = served.home / "backups" / "before-upgrade-20200310T120000Z-schema9.zip"
    old.touch()
    wait_for(lambda: not old.exists())
    wait_for(lambda: f"Deleted {old}" in served.output)


def test_doctor_warns_of_what_recollect_can_work_with_and_downloads_nothing(served, tmp_path):
    (served.home / "secret-key").chmod(0o644)
    with connect(served) as connection:
        wait_for(lambda: connection.execute("SELECT 1 FROM procrastinate_workers").fetchone())
    done = served.run("doctor", DATABASE_URL=url_of(served, "postgres"), RECOLLECT_CACHE=str(tmp_path))
    (served.home / "secret-key").chmod(0o600)
    said = " ".join(done.stdout.split())
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"chmod go-rwx {served.home / 'secret-key'}" in said
    assert "ok migrations" in said and "ok worker" in said and "is not downloaded yet" in said
    assert "warn language model example: Nothing listens" in said  # so its sealed key could still be opened
    assert not list(tmp_path.iterdir())


def test_a_backup_taken_while_serving_restores_every_row_but_only_into_an_empty_database(served, tmp_path):
    backup = tmp_path / "all.zip"
    assert served.run("backup", backup).returncode == 0
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600 and list(tmp_path.iterdir()) == [backup]
    assert "is not empty" in the_one_line(served.run("restore", backup))

    with connect(served) as connection:
        connection.execute("CREATE DATABASE copy")
    url = url_of(served, "copy")
    copy = Instance(tmp_path, DATABASE_URL=url)
    failing = altered(tmp_path / "failing.zip", "database.sql", lambda sql: sql + b"SELECT 1/0;")
    assert "Nothing was restored" in the_one_line(copy.run("restore", failing))
    assert not list(copy.home.iterdir())
    assert copy.run("restore", backup).returncode == 0
    assert (copy.home / "secret-key").read_text() == (served.home / "secret-key").read_text()
    with connect(served) as original, connect(served, "copy") as restored:
        for table in ("accounts_apikey", "memories_memory", "memories_passage", "memories_posting", "memories_mark"):
            rows = f"SELECT row::text FROM {table} AS row ORDER BY 1"
            assert restored.execute(rows).fetchall() == original.execute(rows).fetchall() != []


def test_another_secret_key_is_refused_since_it_would_bring_forgotten_text_back(served, tmp_path):
    other = {"RECOLLECT_SECRET_KEY": "x" * 50}
    assert "another secret key" in the_one_line(served.run("import", "ada", FIRST / "export.zip", **other))
    assert "not with the secret key" in the_one_line(served.run("backup", tmp_path, **other))
    assert len(list(tmp_path.glob("*.zip"))) == 1


@pytest.mark.slow
def test_whatever_dies_is_started_again_and_no_write_is_lost(served):
    note = served.call("/v1/memories", {"content": "The meter is behind the coats."}, KEY)

    def answers():
        with suppress(OSError):
            return served.call(f"/v1/memories/{note['id']}", key=KEY)["content"] == note["content"]

    victims = [served.database_processes()[0], *psutil.Process(served.launcher.pid).children()]
    for process in victims:
        process.kill()
    wait_for(lambda: not any(map(is_alive, victims)))
    wait_for(answers, 180)
    with connect(served) as connection:
        connection.execute("UPDATE memories_passage SET encoder = 'older'")
        connection.execute(
            "INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES ('indexing', 'memories.reembed')"
        )
        wait_for(
            lambda: not connection.execute("SELECT 1 FROM memories_passage WHERE encoder = 'older'").fetchone(), 180
        )
    assert all(f"The {part} stopped" in served.output for part in ("database", "web server", "worker"))


def test_a_cut_foreign_or_newer_file_is_refused_and_changes_nothing(tmp_path):
    cut = tmp_path / "cut.zip"
    cut.write_bytes((FIRST / "backup.zip").read_bytes()[:20_000])
    later_format = altered(tmp_path / "a", "manifest.json", lambda text: text.replace(b'"version": 1', b'"version": 2'))
    later_schema = altered(tmp_path / "b", "manifest.json", lambda text: text.replace(b"0001_initial", b"9999_next"))
    instance = Instance(tmp_path)
    causes = {cut: "cut short", FIRST / "export.zip": "not a Recollect", later_format: "newer", later_schema: "newer"}
    for path, cause in causes.items():
        assert cause in the_one_line(instance.run("restore", path))
    assert not instance.home.exists()
    assert "is not a backup" in the_one_line(instance.run("backup", cut))


def test_doctor_fails_when_the_database_is_out_of_reach(tmp_path):
    instance = Instance(tmp_path, RECOLLECT_CACHE=str(tmp_path))
    done = instance.run("doctor", DATABASE_URL=f"postgres://ada:hunter2@127.0.0.1:{instance.port}/recollect")
    assert the_one_line(done).endswith("database.")
    assert "Check DATABASE_URL" in done.stdout and "hunter2" not in done.stdout


def test_a_pool_full_of_dead_connections_pauses_only_once(db, monkeypatch):
    pauses = []
    monkeypatch.setattr("psycopg_pool.pool.sleep", pauses.append)
    with django_connection.cursor() as cursor:
        pool = django_connection.pool
        for each in [pool.getconn() for _ in range(4)]:
            pool.putconn(each)
        cursor.execute(
            "SELECT count(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity "
            "WHERE datname = current_database() AND state = 'idle' AND pid = ANY(%s)",
            [[each.info.backend_pid for each in pool._pool]],
        )
        assert cursor.fetchone()[0] >= 4
    with pool.connection() as revived:
        assert revived.execute("SELECT 1").fetchone() == (1,)
    assert len(pauses) == 1


def test_an_export_of_the_first_release_is_imported(ada):
    call_command("import", "ada", str(FIRST / "export.zip"))
    assert {memory["content"] for memory in THEN["memories"]} <= {
        memory["content"] for memory in ada.get("/v1/memories").json()["results"]
    }
