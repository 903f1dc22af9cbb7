"""Each limit on a request in docs/limits.md, at its value and one past it, against a real server under a cap."""

import json
from dataclasses import dataclass
from typing import Any

import pytest
from websockets.exceptions import ConnectionClosed

from tests.chat.test_websocket import say, socket, until
from tests.kos.mcp.test_serving import ACCEPT, PING
from tests.limits.capping import capped

MB = 2**20
PROTOCOL, COMPLETIONS = "/v1/memory/protocol", "/v1/chat/completions"


@dataclass(frozen=True)
class Limit:
    name: str
    most: int
    path: str
    body: Any  # of a given size. None makes it a GET, with the size in the path
    says: str = ""  # in the refusal, if that is not the number

    def send(self, caller, size):
        if self.body is None:
            return caller.http.get(self.path.format(size, text=prose(size)))
        return caller.http.post(self.path, json=self.body(size), timeout=1800)


def prose(length):
    """It repeats itself, so the encoder has only a few different passages to embed."""
    return ("The ferry to Northby leaves from pier nine. " * (length // 40 + 1))[: length - 1] + "."


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def talk(count):
    return [{"role": ("assistant", "user")[(count - n) % 2], "content": f"Stop {n % 50}."} for n in range(count)]


def tools(count):
    return [{"function": {"name": f"tool_{n}", "description": f"Reads meter {n}."}} for n in range(count)]


def page(**fields):
    return {"title": "Ferry", **fields}


def note(**fields):
    return {"content": "Tea.", **fields}


LIMITS = [
    Limit("content", 1_000_000, "/v1/memories", lambda n: note(content=prose(n))),
    Limit("metadata", 65_536, "/v1/memories", lambda n: note(metadata={"a": "x" * (n - 9)}), "64 KB"),
    Limit("metadata depth", 20, "/v1/memories", lambda n: note(metadata=nested(n))),
    Limit("external id", 255, "/v1/memories", lambda n: note(external_id="x" * n)),
    Limit("speaker", 100, "/v1/memories", lambda n: note(speaker="x" * n)),
    Limit("workspace", 100, "/v1/workspaces", lambda n: {"name": "x" * n}),
    Limit("memories", 1000, "/v1/memories", lambda n: [note(content=f"Stop {each}.") for each in range(n)]),
    Limit("messages", 20_000, "/v1/conversations", lambda n: {"messages": talk(n)}),
    Limit("conversation title", 500, "/v1/conversations", lambda n: {"messages": talk(1), "title": "x" * n}),
    Limit("lists", 500_000, f"{PROTOCOL}/search", lambda n: {"query": '\\"[{', "unknown": [[]] * (n - 2)}),
    Limit("page of a list", 1000, "/v1/memories?limit={}", None),
    Limit("q", 1000, "/v1/memories?q={text}", None),
    Limit("forget", 1000, "/v1/forget", lambda n: {"query": prose(n)}),
    Limit("query", 50_000, PROTOCOL, lambda n: {"query": prose(n)}),
    Limit("results", 200, f"{PROTOCOL}/search", lambda n: {"query": "tea", "limit": n}),
    Limit("claim", 2000, f"{PROTOCOL}/check", lambda n: {"claim": prose(n)}),
    Limit("topic", 1000, f"{PROTOCOL}/count", lambda n: {"topic": prose(n)}),
    Limit("max_tokens", 32_000, f"{PROTOCOL}/synthesize", lambda n: {"query": "tea", "max_tokens": n}),
    Limit("steps", 10, f"{PROTOCOL}/reason", lambda n: {"query": "tea", "max_steps": n}),
    Limit("tools", 1000, "/v1/route", lambda n: {"message": "Read meter 7.", "tools": tools(n)}),
    Limit("tool name", 128, "/v1/route", lambda n: {"message": "Hi.", "tools": [{"name": "x" * n}]}),
    Limit("chat message", 1_000_000, "/api/v1/chat", lambda n: {"message": prose(n)}),
    Limit("history", 2000, "/api/v1/chat", lambda n: {"message": "Hi.", "private": True, "history": talk(n)}),
    Limit("resent messages", 20_000, COMPLETIONS, lambda n: {"messages": talk(n)}),
    Limit("completion depth", 64, COMPLETIONS, lambda n: {"messages": talk(1), "logit_bias": nested(n - 1)}),
    Limit("response input", 20_000, "/v1/responses", lambda n: {"input": talk(n)}),
    Limit("page", 1_000_000, "/v1/pages", lambda n: page(content=prose(n))),
    Limit("page title", 200, "/v1/pages", lambda n: page(title="x" * n)),
    Limit("aliases", 50, "/v1/pages", lambda n: page(aliases=[f"a{each}" for each in range(n)])),
    Limit("tags", 50, "/v1/pages", lambda n: page(tags=[f"a{each}" for each in range(n)])),
    Limit("graph", 10_000, "/v1/pages/graph?limit={}", None),
    Limit("graph depth", 5, "/v1/pages/graph?depth={}", None),
    Limit("thread title", 200, "/v1/threads", lambda n: {"title": "x" * n}),
    Limit("thread note", 10_000, "/v1/threads", lambda n: {"title": "Ferry", "note": prose(n)}),
    Limit("plan", 200, "/v1/plans", lambda n: {"items": [f"Stop {each}" for each in range(n)]}),
    Limit("plan item", 500, "/v1/plans", lambda n: {"items": ["x" * n]}),
    Limit("calls", 32, "/v1/tools/calls", lambda n: {"calls": [{"name": "kb_list"}] * n}),
]


def test_past_each_limit_the_request_is_refused_at_once_and_told_the_limit(caller):
    with capped(caller.instance, seconds=30):
        for limit in LIMITS:
            response = limit.send(caller, limit.most + 1)
            assert response.status_code == 400, limit.name
            assert (limit.says or str(limit.most)) in response.json()["error"]["message"].replace(",", ""), limit.name


@pytest.mark.slow
@pytest.mark.parametrize("limit", LIMITS, ids=lambda limit: limit.name)
def test_at_a_limit_the_request_is_served(caller, limit):
    caller.http.post("/v1/memories", json=note()).raise_for_status()
    with capped(caller.instance, seconds=120):
        response = limit.send(caller, limit.most)
    assert response.is_success, response.text[:300]


@pytest.mark.slow
def test_a_summary_takes_100_memories_and_100_kilobytes(caller):
    def summarize(count, length):
        stored = caller.http.post("/v1/memories", json=[note(content=prose(length))] * count).json()
        return caller.http.post(f"{PROTOCOL}/summarize", json={"entity_ids": [each["id"] for each in stored]})

    with capped(caller.instance, seconds=120):
        assert summarize(100, 1000).status_code == 200
        assert "100 elements" in summarize(101, 10).json()["error"]["message"]
        assert "100 KB" in summarize(100, 1001).json()["error"]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/v1/memories", "/v1/route", COMPLETIONS, "/mcp", "/v1/tools/calls", "/v1/pages"])
@pytest.mark.parametrize("piece", [b"[", b"[],", b"0,", b"9"], ids=["deep", "lists", "numbers", "digits"])
def test_a_full_body_of_costly_json_is_refused_without_harm(caller, path, piece):
    body = (b'{"calls":[' + piece * (10 * MB // len(piece) - 20) + b"0]}").ljust(10 * MB)
    with capped(caller.instance, seconds=30):
        response = caller.http.post(path, content=body, headers={"Content-Type": "application/json"})
    assert 400 <= response.status_code < 500 and response.status_code != 413


def test_mcp_takes_json_100_levels_deep(caller):
    def ping(depth):
        return caller.http.post("/mcp", json=PING | {"params": nested(depth - 1)}, headers=ACCEPT)

    assert ping(100).status_code == 200
    assert "100 levels" in ping(101).json()["error"]["message"]


@pytest.mark.slow
def test_a_socket_takes_a_frame_of_10_megabytes(caller):
    with capped(caller.instance, seconds=30), socket(caller.instance, caller.headers) as ws:
        assert "1000000" in say(ws, prose(1_000_001))["error"]["message"]
        ws.send(json.dumps({"type": "message", "message": "Hello there."}).ljust(10 * MB))
        assert until(ws)[-1]["type"] == "done"
        with pytest.raises(ConnectionClosed):
            ws.send(" " * (10 * MB + 1))
            ws.recv(60)


def test_an_address_and_its_headers_take_16_kilobytes(caller):
    statuses = [caller.http.get("/health", headers={"X-Long": "x" * size}).status_code for size in (15_900, 16_300)]
    assert statuses == [200, 400]
