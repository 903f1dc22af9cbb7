import asyncio
import threading
from datetime import timedelta

import pytest

from core.breakers import SECONDS_OPEN
from kos.tools import breakers
from kos.tools.types import Call, Result, ServiceDown, ToolError
from tests.kos.tools.calling import call, caller_for, names, run_all, stand_in

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_tool_that_hangs_crashes_or_floods_harms_no_other_call(ada, monkeypatch, settings, caplog, dump):
    settings.RECOLLECT_TOOL_TIMEOUT = 1.5
    released, flood = threading.Event(), "a\0\ud83d" + "x" * 50_000_000

    def crash(caller, arguments):
        raise RuntimeError("the user's own " + "words")

    async def flooding(caller, arguments):
        return Result(flood, {"all": flood})

    async def refusing(caller, arguments):
        raise ToolError(flood)

    stand_in(monkeypatch, "kb_list", lambda caller, arguments: released.wait(30))
    stand_in(monkeypatch, "memory_search", crash)
    stand_in(monkeypatch, "web_search", flooding)
    stand_in(monkeypatch, "image_generate", refusing)
    asked = [
        {"name": "kb_list"},
        {"name": "memory_search", "arguments": {"query": "tea"}},
        {"name": "web_search", "arguments": {"query": "tea"}},
        {"name": "image_generate", "arguments": {"prompt": "tea"}},
    ]
    try:
        response = ada.post("/v1/tools/calls", {"calls": asked})
    finally:
        released.set()
    hung, crashed, flooded, refused = response.json()["results"]
    assert "did not answer within 1.5 seconds" in hung["text"] and hung["service_down"]
    assert crashed["status"] == "failed" and "crashed with RuntimeError" in caplog.text
    assert "own words" not in caplog.text + crashed["text"]
    assert flooded["status"] == "done" and flooded["text"].startswith("a\ufffdx") and "[Cut:" in flooded["text"]
    assert refused["status"] == "failed" and not refused["service_down"]
    assert len(response.content) < 50_000 and "x" * 2000 not in dump()
    assert ada.get("/v1/tools/calls").json()["count"] == 4


def test_only_reads_are_retried_and_a_failing_service_rests_then_recovers_by_itself(ada, monkeypatch):
    tries, failures = [], [ServiceDown("It is busy.")]

    def flaky(caller, arguments):
        tries.append(arguments)
        if failures:
            raise failures.pop()
        return Result("Fine.")

    for name in ("kb_list", "kb_write"):
        stand_in(monkeypatch, name, flaky, confirmation=None, is_cached=False)
    assert (call(ada, "kb_list")["status"], len(tries)) == ("done", 2)

    def write(failure):
        failures.append(failure)
        return call(ada, "kb_write", title="Menu", content="Soup")

    tries.clear()
    assert not any(write(ToolError("No such page."))["service_down"] for _ in range(3))
    assert all(write(ServiceDown("It is busy."))["service_down"] for _ in range(3))
    assert "keeps failing" in call(ada, "kb_list")["text"] and len(tries) == 6
    assert "kb_list" not in names(ada, view="execution") and "memory_search" in names(ada, view="execution")

    state = breakers._breakers["wiki"]._state
    state.opened_at -= timedelta(seconds=SECONDS_OPEN + 1)
    assert "kb_list" in names(ada, view="execution")
    assert "keeps failing" not in write(ServiceDown("It is busy."))["text"]
    assert "keeps failing" in call(ada, "kb_list")["text"]
    state.opened_at -= timedelta(seconds=SECONDS_OPEN + 1)
    assert call(ada, "kb_list")["status"] == "done"
    assert write(ServiceDown("It is busy.")) and call(ada, "kb_list")["status"] == "done"


def test_reads_run_at_once_a_repeat_runs_once_and_writes_keep_their_order(ada, monkeypatch):
    together, events = asyncio.Barrier(2), []

    async def read(caller, arguments):
        await together.wait()  # in sequence, this would time out
        events.append("read")
        return Result(arguments["query"])

    async def write(caller, arguments):
        await asyncio.sleep(0.05 if arguments["content"] == "first" else 0)
        events.append(arguments["content"])
        return Result("Saved.")

    stand_in(monkeypatch, "memory_search", read)
    stand_in(monkeypatch, "memory_save", write)
    reads = [Call("memory_search", {"query": query}) for query in ("a", "b", "a")]
    writes = [Call("memory_save", {"content": content}) for content in ("first", "second")]
    outcomes = run_all(caller_for(ada), *reads, *writes)
    assert [each.result.text for each in outcomes] == ["a", "b", "a", "Saved.", "Saved."]
    assert events == ["read", "read", "first", "second"]
