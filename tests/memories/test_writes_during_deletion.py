"""Each write begins while a deletion is under way, waits for it, and then finds its workspace or account gone."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from procrastinate.contrib.django import app

from accounts.models import User, Workspace
from curation.account_deletion import delete_account
from kos.workspaces.deletion import delete_workspace
from memories.indexing import entries
from memories.models import Memory
from tests.access.edges import over_mcp
from tests.chat.talking import commits
from tests.transfer.importing import chat, upload
from transfer import tasks
from transfer.models import Import

pytestmark = commits
HERE = {"workspace": "house"}
MESSAGES = [{"role": "user", "content": "The boiler is old."}]


def is_anyone_waiting():
    with connection.cursor() as cursor:
        cursor.execute("SELECT EXISTS (SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid)))")
        return cursor.fetchone()[0]


@pytest.fixture(params=["workspace", "account"])
def during_deletion(request):
    def run(api, write):
        def write_and_close():
            try:
                return write()
            finally:
                connection.close()

        with ThreadPoolExecutor(1) as pool, transaction.atomic():
            if request.param == "account":
                delete_account(actor=api.user, user=api.user)
            else:
                delete_workspace(user=api.user, workspace=api.user.workspaces.get(name="house"), confirm="house")
            writing = pool.submit(write_and_close)
            while not (writing.done() or is_anyone_waiting()):
                time.sleep(0.01)
            assert not writing.done(), writing.result()
        return writing.result()

    return run


def test_a_request_gets_a_conflict(api_for, during_deletion):
    def post(path, **body):
        return lambda api, note: api.post(path, body | HERE).status_code

    def mcp(api, note):
        arguments = {"content": "The boiler is old."}
        body = over_mcp(api.key, "tools/call", "house", name="memory_save", arguments=arguments)[2]
        return 409 if "was deleted just now" in str(body) else body

    writes = {
        "memory": post("/v1/memories", content="The boiler is old."),
        "edit": lambda api, note: api.send("PATCH", f"/v1/memories/{note['id']}", {"content": "New."}).status_code,
        "conversation": post("/v1/conversations", messages=MESSAGES),
        "page": post("/v1/pages", title="Boiler"),
        "thread": post("/v1/threads", title="Boiler"),
        "chat": post("/api/v1/chat", message="Remember that the boiler is old."),
        "mcp": mcp,
    }
    statuses = {}
    for name, write in writes.items():
        note = (api := api_for(name)).save("Tea at four.", **HERE)
        statuses[name] = during_deletion(api, lambda write=write, api=api, note=note: write(api, note))
    assert statuses == dict.fromkeys(writes, 409)
    assert not Memory.objects.exists()


def test_an_import_goes_on_in_a_new_workspace_or_ends_with_its_account(ada, during_deletion, caplog):
    ada.save("Tea at four.", **HERE)
    upload(ada, [chat("a", "The boiler is old.", "Replace it.")], **HERE)
    job = Import.objects.get()
    during_deletion(ada, lambda: tasks.store(job.pk))
    if User.objects.exists():
        job.refresh_from_db()
        assert (job.status, job.messages, Workspace.objects.get().memories.count()) == ("embedding", 2, 2)
    else:
        assert not Memory.objects.exists()
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_job_starts_again(ada, during_deletion):
    ada.save("Tea at four.", **HERE)
    seen = []

    @transaction.atomic
    def job():
        seen.append(list(Workspace.objects.values_list("pk", flat=True)))
        entries.lock_workspaces(seen[-1])

    *_, middleware = app.worker_defaults["task_middleware"]
    during_deletion(ada, lambda: middleware(job, None, None))
    assert list(map(len, seen)) == [1, 0]
