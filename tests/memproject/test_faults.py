"""A full disk, a dead worker's jobs, and the fault benchmark's own checks."""

import errno
import json
from contextlib import contextmanager

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from benchmarks.faults import audit
from benchmarks.faults.load import Ledger, Note
from core import disk
from memories.models import Memory, Passage, Posting
from memproject.tasks import retry_stalled
from tests.chat.talking import commits
from tests.memproject.instances import Instance
from tests.transfer.importing import chat, status_of, store, upload
from transfer.importer import uploads


def rows(query):
    with connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def no_room_in(*tables):
    """PostgreSQL's own error. `test_scaling.py` fills a real disk."""
    rows("CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
    try:
        for table in tables:
            rows(f"CREATE TRIGGER no_room BEFORE INSERT ON {table} EXECUTE FUNCTION no_room()")
        yield
    finally:
        rows("DROP FUNCTION no_room CASCADE")


@commits
def test_on_a_full_disk_a_write_says_so_and_leaves_nothing_and_a_search_is_answered(ada):
    ada.save("The spare key is with Nadia.")
    with no_room_in("memories_passage", "routing_trace"):
        refused = ada.post("/v1/memories", {"content": "Tea at four."})
        found = ada.run("search", query="Who has the spare key?")
    assert (refused.status_code, refused.json()["error"]["code"]) == (507, "disk_full")
    assert (found["answer"][0]["content"], found["trace_id"]) == ("The spare key is with Nadia.", None)
    assert Memory.objects.count() == 1


@pytest.mark.parametrize(("is_full_anyway", "status"), [(True, "embedding"), (False, "failed")])
def test_an_upload_waits_for_room_unless_it_is_what_fills_the_disk(ada, monkeypatch, is_full_anyway, status):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    job = upload(ada, [chat("a", "Hello there.", "Hello.")]).json()
    with monkeypatch.context() as patched:
        patched.setattr(uploads, "fetch", fail)
        patched.setattr(disk, "home_is_full", lambda: is_full_anyway)
        for _ in range(6 if is_full_anyway else 4):
            with pytest.raises(OSError, match="No space"):
                store()
        if not is_full_anyway:
            store()
    store()
    assert status_of(ada, job)["status"] == status
    assert ("too little room" in status_of(ada, job)["error"]) != is_full_anyway


def test_an_upload_waits_too_if_the_disk_fills_while_it_is_read(ada, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    job = upload(ada, [chat("a", "Hello there.", "Hello.")]).json()
    with monkeypatch.context() as patched:
        patched.setattr("transfer.readers.files.walk", fail)
        patched.setattr(disk, "home_is_full", lambda: True)
        with pytest.raises(OSError, match="No space"):
            store()
    store()
    assert status_of(ada, job)["status"] == "embedding"


@commits
def test_a_dead_workers_job_whose_twin_is_waiting_does_not_keep_the_others_from_being_queued_again():
    rows(
        "INSERT INTO procrastinate_jobs (queue_name, task_name, queueing_lock, status) VALUES "
        "('default', 'chat.tidy', 'chat.tidy', 'doing'), ('default', 'chat.tidy', 'chat.tidy', 'todo'), "
        "('indexing', 'memories.reembed', NULL, 'doing')"
    )

    @async_to_sync
    async def as_the_worker():
        async with app.open_async():
            await retry_stalled()

    with app.replace_connector(app.connector.get_worker_connector()):
        as_the_worker()
    left = ProcrastinateJob.objects.values_list("task_name", "status")
    assert sorted(left) == [("chat.tidy", "todo"), ("memories.reembed", "todo")]


def test_the_benchmarks_audit_finds_what_is_lost_doubled_or_half_indexed(ada):
    notes = [Note(label, 1) for label in ("bado", "kimu", "zorp", "tavi")]
    ids = [ada.save(note.content)["id"] for note in notes]
    ledger = Ledger(notes=list(zip(ids, notes, strict=True)), batches=[notes])
    assert not any(audit.audit(rows, ledger).values())

    ada.save(notes[0].content)
    ada.send("DELETE", f"/v1/memories/{ids[1]}")
    Posting.objects.filter(memory__content=notes[2].content).delete()
    Passage.objects.filter(memory__content=notes[3].content).delete()
    ledger.turns.append(("conv_zz", "Hello.", "Hello."))
    assert {name for name, count in audit.audit(rows, ledger).items() if count} == {
        *("notes lost", "turns lost", "notes stored twice", "batches stored in part", "workspaces with wrong totals"),
        *("passages without postings", "memories whose passages do not reach their end"),
    }


@pytest.mark.slow
def test_the_benchmark_runs_and_finds_no_damage(tmp_path):
    done = Instance(tmp_path).run("bench_faults", "--seconds=60", "--rate=2", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert [fault["name"] for fault in report["faults"]][:4] == ["server", "worker", "PostgreSQL", "Redis"]
    assert report["requests"] >= 120 and report["useful_with_retries"] and report["acknowledged"]["turns"]
