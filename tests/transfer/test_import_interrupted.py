import json

import pytest
from django.core.management import call_command
from django.db import connection
from procrastinate.contrib.django.models import ProcrastinateJob

from memories.deletion import forgetting
from memories.indexing import entries, late_entries
from memories.models import Passage
from memories.tasks import catch_up
from tests.transfer.importing import MARCH, added, chat, exported, imported, status_of, store, texts, upload
from transfer import tasks
from transfer.importer import batches
from transfer.importer.progress import Progress
from transfer.models import Chunk, Import

EXPORT = [chat(str(day), f"Day {day}.", "Noted.", began=MARCH + day * 86400) for day in range(3)]


@pytest.fixture(autouse=True)
def a_conversation_a_batch(monkeypatch):
    monkeypatch.setattr(batches, "BATCH", 2)
    monkeypatch.setattr("transfer.archive.restore._BATCH", 2)


@pytest.fixture
def once_before(monkeypatch):
    """Runs an action before the nth call of a function."""

    def arrange(owner, name, nth, action):
        original, calls = getattr(owner, name), []

        def wrapper(*args, **kwargs):
            calls.append(None)
            if len(calls) == nth:
                action()
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, name, wrapper)

    return arrange


def die():
    raise KeyboardInterrupt


def queued():
    return list(ProcrastinateJob.objects.values_list("task_name", flat=True))


def test_the_sweep_resumes_an_upload_where_its_worker_died(ada, once_before):
    job = upload(ada, EXPORT).json()
    once_before(Progress, "record", 2, die)
    with pytest.raises(KeyboardInterrupt):
        store()
    assert texts(ada) == ["Day 2.", "Noted."]
    assert 0.3 < status_of(ada, job)["progress"] < 0.4
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM procrastinate_jobs")
    tasks.sweep()
    tasks.sweep()
    assert queued() == [tasks.store.name]
    store()
    job = status_of(ada, job)
    assert (added(job), job["skipped"], len(texts(ada))) == ([3, 6, 0], 0, 6)


@pytest.mark.parametrize(
    "stage", [(Progress, "record", 2), (late_entries, "embed_passages", 2)], ids=["storing", "embedding"]
)
def test_the_same_command_resumes(ada, once_before, tmp_path, capsys, stage):
    (path := tmp_path / "export.json").write_text(json.dumps(EXPORT))
    once_before(*stage, die)
    with pytest.raises(KeyboardInterrupt):
        call_command("import", "ada", path)
    assert "same command" in capsys.readouterr().err
    call_command("import", "ada", path, "--json")
    summary = json.loads(capsys.readouterr().out)
    assert (added(summary), summary["skipped"], Import.objects.count()) == ([3, 6, 0], 0, 1)
    assert Passage.objects.exclude(vector=None).count() == 6


def test_an_export_of_recollects_resumes_too(ada, bob, once_before):
    imported(ada, EXPORT)
    job = upload(bob, exported(ada)).json()
    once_before(Progress, "record", 2, die)
    with pytest.raises(KeyboardInterrupt):
        store()
    store()
    job = status_of(bob, job)
    assert (added(job), job["skipped"], texts(bob)) == ([3, 6, 0], 0, texts(ada))


def test_cancelling_keeps_what_is_in_and_still_embeds_it(ada, once_before):
    job = upload(ada, EXPORT).json()
    once_before(Progress, "committed", 1, lambda: ada.send("DELETE", f"/v1/imports/{job['id']}"))
    store()
    catch_up()
    job = status_of(ada, job)
    assert (job["status"], added(job)) == ("cancelled", [1, 2, 0])
    assert sorted(ada.search("day", strategy="semantic")) == ["Day 2.", "Noted."]


def test_a_file_that_keeps_killing_the_worker_is_given_up(ada, monkeypatch):
    job = upload(ada, EXPORT).json()
    monkeypatch.setattr(Progress, "record", lambda *_, **__: die())
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            store()
    store()
    assert "keeps stopping" in status_of(ada, job)["error"]
    assert not Chunk.objects.exists()


@pytest.mark.parametrize("content", [[chat("a", "Tea.")], [{"content": "Tea."}]], ids=["message", "note"])
def test_what_another_import_stores_meanwhile_is_not_doubled(ada, once_before, content):
    upload(ada, content)
    upload(ada, content)
    first, second = Import.objects.order_by("pk")
    once_before(entries, "lock_workspaces", 1, lambda: tasks.store(second.pk))
    tasks.store(first.pk)
    assert texts(ada) == ["Tea."]


def test_a_memory_that_goes_while_it_is_embedded_does_not_hold_up_the_rest(ada, once_before):
    job = imported(ada, EXPORT)
    newest = ada.user.memories.order_by("-timestamp").values_list("pk", flat=True)[:1]
    once_before(late_entries, "store_passages", 1, lambda: forgetting.discard(newest))
    catch_up()
    assert (status_of(ada, job)["status"], Passage.objects.exclude(vector=None).count()) == ("done", 5)
