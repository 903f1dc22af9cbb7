"""Streams, disconnects and crashes, under daphne."""

import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx2
import pytest

from tests.chat.completing import PATH, assistant, user
from tests.chat.serving import SUMMARY, events_of
from tests.memproject.instances import wait_for
from tests.scripted_model import streamed

STORY = "Tell me a story."
BODIES = {PATH: {"model": "recollect", "messages": [user(STORY)]}, "/api/v1/chat": {"message": STORY}}


@pytest.fixture
def go_on():
    event = threading.Event()
    yield event
    event.set()


def first_word(events):
    return next(event for event in events if "Once" in json.dumps(event))


@pytest.mark.parametrize("path", BODIES)
def test_tokens_arrive_while_the_model_is_still_writing(caller, go_on, path):
    caller.model_says(streamed("Once", go_on, " more."))
    with caller.http.stream("POST", path, json=BODIES[path] | {"stream": True}) as response:
        first_word(events := events_of(response))
        assert caller.chat()["running"]
        go_on.set()
        assert " more." in json.dumps(list(events))


@pytest.mark.parametrize(
    ("path", "stream", "written"),
    [(PATH, True, ["Once"]), (PATH, False, ["Once"]), (PATH, True, []), ("/api/v1/chat", True, [])],
)
def test_a_disconnect_closes_the_upstream_and_keeps_what_was_said(caller, go_on, path, stream, written):
    asked = threading.Event()
    caller.model_says(lambda _: asked.set() or streamed(*written, go_on, " more."))
    with closing(http.client.HTTPConnection("127.0.0.1", caller.instance.port)) as connection:
        headers = caller.headers | {"Content-Type": "application/json"}
        connection.request("POST", path, json.dumps(BODIES[path] | {"stream": stream}), headers)
        wait_for(lambda: asked.is_set() and caller.said() == [STORY, *written])
    assert caller.model.hung_up.wait(60)
    wait_for(lambda: not caller.chat()["running"])
    assert caller.said() == [STORY, *written]


def test_a_body_of_3_mb_and_a_chunked_one_are_read(caller):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 3_000_000}}
    body = json.dumps({"model": "recollect", "messages": [user([image]), assistant("A blank."), user(STORY)]}).encode()
    for content in (body, iter([body[:99], body[99:]])):
        response = caller.http.post(PATH, content=content, headers={"Content-Type": "application/json"})
        assert response.json()["choices"][0]["message"]["content"] == "An answer."
    assert caller.http.post(PATH, json={"messages": [user([image] * 4)]}).status_code == 413


def test_fifty_streams_are_open_together_while_other_requests_are_answered(caller, go_on):
    caller.http.post("/v1/memories", json={"content": "The spare key is with Nadia."}).raise_for_status()
    caller.model_says(streamed("Once", go_on, " more."))
    all_open = threading.Barrier(51, timeout=120)

    def listen(number):
        body = {"model": "recollect", "messages": [user(f"Tell me a story about {number} owls.")], "stream": True}
        with caller.http.stream("POST", PATH, json=body) as response:
            first_word(events := events_of(response))
            all_open.wait()
            return list(events)[-1]["recollect"]["status"]

    with ThreadPoolExecutor(50) as pool:
        try:
            endings = pool.map(listen, range(50))
            all_open.wait()
            assert caller.http.get("/health").status_code == 200
            found = caller.http.post("/v1/memory/protocol/search", json={"query": "spare key"}).json()
            assert "Nadia" in found["answer"][0]["content"]
        finally:
            go_on.set()
        assert list(endings) == ["done"] * 50


def test_the_worker_sums_up_an_idle_conversation(caller):
    first = caller.http.post("/api/v1/chat", json={"message": "I am planning a trip to Lisbon."}).json()
    body = {"message": "I booked a room near the castle.", "conversation_id": first["conversation_id"]}
    caller.http.post("/api/v1/chat", json=body).raise_for_status()
    wait_for(lambda: SUMMARY in caller.http.get("/v1/memories", params={"type": "summary"}).text, 120)


def test_a_killed_server_keeps_the_message_and_the_partial_reply(served, caller, go_on):
    caller.model_says(streamed("Once", go_on, " more."))
    daphne = served.child("daphne")
    with suppress(httpx2.TransportError), caller.http.stream("POST", PATH, json=BODIES[PATH] | {"stream": True}):
        wait_for(lambda: caller.said() == [STORY, "Once"])
        daphne.kill()

    def is_back():
        with suppress(httpx2.TransportError):
            return caller.http.get("/health").is_success

    wait_for(is_back, 180)
    assert caller.said() == [STORY, "Once"]
