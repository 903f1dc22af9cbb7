"""Queues, shares and deadlines."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
from asgiref.sync import async_to_sync
from django.db import connection, transaction

from chat import runner
from core import executors, overload
from kos.tools import breakers
from kos.tools.types import Result
from memories.indexing import entries
from memproject import db_pool
from tests.chat.talking import commits, model, say  # noqa: F401
from tests.kos.tools.calling import call, stand_in
from tests.memproject.instances import wait_for
from tests.scripted_model import failure


@contextmanager
def slots_taken(user):
    released = threading.Event()

    async def hold():
        executors.user.set(user)
        await executors.run(released.wait, 60)

    held = [asyncio.run_coroutine_threadsafe(hold(), executors.background_loop()) for _ in range(3)]
    wait_for(lambda: executors.load().running == 3)
    try:
        yield
    finally:
        released.set()
        for each in held:
            each.result()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(db_pool, "deadlines", "SET lock_timeout = '50ms'; SET statement_timeout = '2s'")
    connection.close()
    yield
    connection.close()


def test_a_free_slot_goes_to_the_user_who_has_the_fewest(monkeypatch):
    monkeypatch.setattr(executors, "SLOTS", 1)
    monkeypatch.setattr(executors, "_SPARE", 1)
    served = []

    async def ask(user):
        executors.user.set(user)
        await executors.run(served.append, user)

    async def burst():
        with ExitStack() as first:
            first.callback(executors._Slot().release)
            asked = asyncio.gather(*map(ask, "aaaabbc"))
            await asyncio.sleep(0)
        await asked

    async_to_sync(burst)()
    assert "".join(served) == "abcabaa"


@commits
def test_time_in_the_queue_does_not_count_against_a_tool(ada, monkeypatch, settings):
    settings.RECOLLECT_TOOL_TIMEOUT = 0.2

    async def queue_first(caller, arguments):
        executors.user.set("busy")
        return await executors.run(Result, "Fine.")

    stand_in(monkeypatch, "kb_list", queue_first, is_cached=False)
    with ThreadPoolExecutor(1) as pool:
        with slots_taken("busy"):
            answer = pool.submit(call, ada, "kb_list")
            wait_for(lambda: executors.load().longest_wait > 0.3)
        assert answer.result()["status"] == "done"
        pool.submit(lambda: connection.close())


@commits
def test_a_turn_that_queues_for_too_long_or_is_past_the_share_is_told_when_to_come_back(ada, monkeypatch):
    monkeypatch.setattr(executors, "_QUEUE_SECONDS", 0.05)
    with slots_taken(ada.user.pk):
        late = ada.post("/api/v1/chat", {"message": "Hello."})
    monkeypatch.setitem(runner._shares._held, ada.user.pk, overload.SHARE)
    refused = ada.post("/api/v1/chat", {"message": "Hello.", "stream": True})
    assert [(each.status_code, each["Retry-After"]) for each in (late, refused)] == [(503, "2"), (429, "2")]
    assert ada.get("/v1/conversations").json()["count"] == 0


@commits
def test_a_lock_that_stays_gives_409_everywhere_and_opens_no_breaker(ada, client, impatient):
    ada.save("Green tea.")
    client.force_login(ada.user)
    client.raise_request_exception = False
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SELECT FROM memories_indexsize FOR UPDATE")
        refused = [
            ada.post("/v1/memories", {"content": "Oolong."}),
            ada.post("/api/v1/chat", {"message": "Hello."}),
            client.post("/wiki/new", {"title": "Tea", "content": "Green.", "workspace": "default"}),
        ]
        saves = [call(ada, "memory_save", content="Oolong.") for _ in range(4)]
    assert [(each.status_code, each.get("Retry-After")) for each in refused] == [(409, "2")] * 3
    assert all("Another change" in each["text"] for each in saves) and not breakers.is_open("memory")


@commits
def test_every_statement_has_a_deadline_which_gives_503(ada, monkeypatch):
    def stall(**_):
        with connection.cursor() as cursor:
            cursor.execute("SHOW statement_timeout")
            assert cursor.fetchone() != ("0",)
            cursor.execute("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(10)")

    monkeypatch.setattr("memories.api.views.add_memories", stall)
    late = ada.post("/v1/memories", {"content": "Oolong."})
    assert (late.status_code, late.json()["error"]["code"]) == (503, "overloaded")


@commits
def test_the_writers_of_one_workspace_cannot_take_every_slot(ada, bob, monkeypatch):
    monkeypatch.setattr(overload, "_PLACE_SECONDS", 0)
    ada.save("Green tea.")
    pk = ada.user.workspaces.get().pk
    with ExitStack() as waiting:
        with pytest.raises(overload.Locked):
            for _ in range(executors.SLOTS):
                waiting.enter_context(overload.waiting_for_lock(pk))
        with transaction.atomic():  # its holder has no need to wait
            entries.lock_workspaces([pk])
            entries.lock_workspaces([pk])
        with psycopg.connect(**connection.get_connection_params()) as other:
            other.execute("SELECT FROM memories_indexsize FOR UPDATE")
            assert ada.post("/v1/memories", {"content": "Oolong."}).json()["error"]["code"] == "workspace_busy"
            assert bob.post("/v1/memories", {"content": "Oolong."}).status_code == 201


@commits
def test_a_model_that_answers_others_meanwhile_is_not_taken_for_down(ada, model):  # noqa: F811
    answered = threading.Event()
    model.says(lambda body: "Here." if "Quick" in str(body["messages"][-1]) else answered.wait(60) and failure(503))
    with ThreadPoolExecutor(3) as pool:
        stuck = pool.map(lambda number: (say(ada, f"Write limerick {number}."), connection.close())[0], range(3))
        wait_for(lambda: len(model.requests) == 3)
        say(ada, "Quick, write a poem.")
        answered.set()
        assert all(each["degraded"] for each in stuck)
    assert say(ada, "Quick, write a song.")["response"] == "Here."


@commits
def test_a_long_source_is_given_as_its_excerpt(ada):
    note = ada.save("Nothing of note happened that day. " * 300 + "The gate word is quince.")
    [source] = say(ada, "What is the gate word?")["memories"]
    assert (source["id"], source["truncated"], source["content"]) == (note["id"], True, source["excerpt"])
    assert "quince" in source["content"] and len(source["content"]) < 2000
