"""One user's load or locks hold up nobody else, under daphne."""

import http.client
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from unittest.mock import patch

import psycopg

from core.overload import SHARE
from memproject.launcher import postgres
from tests.chat.completing import PATH, user
from tests.chat.serving import visiting
from tests.chat.test_websocket import say, socket
from tests.memproject.instances import wait_for

SEARCH = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "memory_search"}}


def connected(caller):
    with patch.dict(os.environ, RECOLLECT_HOME=str(caller.instance.home)):
        return psycopg.connect(postgres.address(), autocommit=True)


@contextmanager
def locked(caller):
    """The workspace of the caller, as during a long rename."""
    caller.http.post("/v1/memories", json={"content": "The spare key is with Nadia."}).raise_for_status()
    with connected(caller) as database, database.transaction():
        database.execute(
            "SELECT FROM memories_indexsize WHERE workspace_id = (SELECT max(id) FROM accounts_workspace) FOR UPDATE"
        )
        yield


def queued(caller):
    return caller.http.get("/health").raise_for_status().json().get("queued", 0)


def test_past_their_share_a_user_is_refused_at_once_while_another_is_served(served, caller):
    def write(number):
        path, field = ("/api/v1/chat", "message") if number % 8 == 0 else ("/v1/memories", "content")
        return caller.http.post(path, json={field: f"Note {number}."}).is_success

    with ThreadPoolExecutor(SHARE) as pool:
        with locked(caller):
            written = pool.map(write, range(SHARE))
            wait_for(lambda: queued(caller) == SHARE - 3)
            refused = caller.http.post(PATH, json={"messages": [user("Hello.")]}, headers={"Origin": "http://app.test"})
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
            assert refused.headers["Access-Control-Allow-Origin"] == "*"
            assert refused.json()["error"]["code"] == "too_many_requests"
            assert caller.http.post("/mcp", json=SEARCH).json()["error"]["data"]["retry_after"] == 2
            assert "too many requests" in caller.http.get("/", headers={"Accept": "text/html"}).text
            assert caller.http.get("/health").json().keys() == {"status", "queued", "longest_wait_ms"}
            with visiting(served) as other, socket(served, other.headers) as ws:
                assert say(ws, "Remember that I park on level three.")["response"].startswith("Saved")
                found = other.http.post("/v1/tools/memory_search", json={"arguments": {"query": "Where do I park?"}})
                assert "level three" in found.json()["text"]
        assert all(written)
    assert caller.http.get("/health").json() == {"status": "ok"}


def test_queued_work_whose_client_has_gone_is_dropped(caller):
    with ThreadPoolExecutor(3) as pool, locked(caller):
        for number in range(3):
            pool.submit(caller.http.post, "/v1/memories", json={"content": f"Note {number}."})
        with connected(caller) as database:
            wait_for(lambda: database.execute("SELECT count(*) = 3 FROM pg_locks WHERE NOT granted").fetchone()[0])
        with closing(http.client.HTTPConnection("127.0.0.1", caller.instance.port)) as connection:
            headers = caller.headers | {"Content-Type": "application/json"}
            connection.request("POST", "/v1/memories", json.dumps({"content": "Abandoned."}), headers)
            wait_for(lambda: queued(caller) == 1)
        wait_for(lambda: queued(caller) == 0)
    assert caller.http.get("/v1/memories").json()["count"] == 4


def test_a_gateway_that_names_its_users_in_the_body_is_not_refused(caller):
    everyone = threading.Barrier(SHARE + 2, timeout=120)
    caller.model_says(lambda _: f"Number {everyone.wait()}.")

    def chat(number):
        body = {"messages": [user("Tell me a story.")], "user": f"visitor {number % 2}"}
        return caller.http.post(PATH, json=body, headers={"X-Recollect-User": ""}).status_code

    with ThreadPoolExecutor(SHARE + 2) as pool:
        assert set(pool.map(chat, range(SHARE + 2))) == {200}
