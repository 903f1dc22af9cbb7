"""`/ws/chat`, under daphne."""

import json
import threading

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.chat.serving import PASSWORD, visiting
from tests.memproject.instances import wait_for
from tests.scripted_model import streamed

STORY = "Tell me a story."


def socket(instance, headers):
    return connect(f"ws://127.0.0.1:{instance.port}/ws/chat", additional_headers=headers, proxy=None, max_size=None)


def send(ws, type="message", **fields):
    ws.send(json.dumps({"type": type, **fields}))


def until(ws, *types):
    """The events up to one of these types, or to the last."""
    events = [json.loads(ws.recv(60))]
    while events[-1]["type"] not in (*types, "done", "error"):
        events.append(json.loads(ws.recv(60)))
    return events


def say(ws, message, **fields):
    send(ws, message=message, **fields)
    return until(ws)[-1]


@pytest.fixture
def ws(caller):
    with socket(caller.instance, caller.headers) as ws:
        yield ws


@pytest.fixture
def go_on(caller):
    """The model writes one word, and waits for this."""
    event = threading.Event()
    caller.model_says(streamed("Once", event, " more."))
    yield event
    event.set()


@pytest.fixture
def browser(served):
    with httpx2.Client(base_url=served.url, trust_env=False, timeout=60) as http:
        http.post("/api/v1/auth/login", json={"username": "owner", "password": PASSWORD}).raise_for_status()
        http.headers["X-CSRFToken"] = http.cookies["csrftoken"]
        yield http


def test_a_turn_is_its_events_in_order_and_the_socket_takes_another(caller, ws):
    send(ws, message=STORY, request_id="r1")
    events = until(ws)
    layers = [each["type"] for each in events if each["type"] != "workflow"]
    assert layers == "route context domain token token done".split()
    assert {each["request_id"] for each in events} == {"r1"}
    say(ws, "a\0b\ud83d", conversation_id=events[-1]["conversation_id"])
    assert caller.said() == [STORY, "An answer.", "ab\ufffd", "An answer."]


def test_a_login_works_only_from_recollects_own_pages_and_until_it_ends(served, caller, browser):
    cookie = {"Cookie": f"recollect_session={browser.cookies['recollect_session']}"}
    origins = ["https://example.org", "http://127.0.0.1:1", "null", "http://["]
    refused = [cookie, *(cookie | {"Origin": each} for each in origins), {"Origin": served.url}]
    for headers in (*refused, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {served.key}"}):
        with pytest.raises(InvalidStatus, match=r"HTTP 40[03]"), socket(served, headers):
            pass
    with socket(served, cookie | {"Origin": served.url}) as ws:
        assert say(ws, STORY)["response"] == "An answer."
        browser.post("/api/v1/auth/logout").raise_for_status()
        assert say(ws, STORY)["error"]["type"] == "authentication_error"


def test_a_revoked_key_ends_an_open_socket(served, caller, browser):
    made = browser.post("/api/v1/auth/keys", json={"name": "brief"}).json()
    with socket(served, {"Authorization": f"Bearer {made['key']}"}) as ws:
        browser.delete(f"/api/v1/auth/keys/{made['id']}").raise_for_status()
        assert say(ws, STORY)["error"]["code"] == "invalid_api_key"
        with pytest.raises(ConnectionClosed, match="4401"):
            ws.recv(60)


def test_a_bad_frame_gets_an_error_and_the_socket_stays_open(ws):
    shapes = [None, [], {}, {"type": []}, {"type": "message"}, {"type": "resume"}, {"type": "stop", "request_id": 1}]
    shapes += [{"type": "message", "message": "hi", name: [1]} for name in ("message", "conversation_id", "workspace")]
    shapes += [{"type": "message", "message": "hi", "conversation_id": "conv_zzzzzzzzzzzzzzzzzzzz"}]
    for frame in ("", "{", "[" * 100_000, b"\xff\xfe\x00", *map(json.dumps, shapes)):
        ws.send(frame)
        assert until(ws)[-1]["error"]["type"] in ("invalid_request_error", "not_found_error"), frame
    send(ws, "stop")
    assert say(ws, STORY)["response"] == "An answer."


def test_while_a_reply_is_written_another_is_refused_and_a_stop_keeps_its_start(caller, ws, go_on):
    send(ws, message=STORY)
    until(ws, "token")
    assert say(ws, "And another.")["error"]["code"] == "busy"
    send(ws, "stop")
    last = until(ws)[-1]
    assert (last["status"], last["response"], caller.said()) == ("stopped", "Once", [STORY, "Once"])
    assert caller.model.hung_up.wait(60)


def test_a_reply_outlives_its_socket(caller, ws, go_on):
    send(ws, message=STORY)
    until(ws, "token")
    ws.close()
    wait_for(lambda: caller.said() == [STORY, "Once"])
    go_on.set()
    wait_for(lambda: caller.said() == [STORY, "Once more."])


def test_only_its_own_user_can_take_a_reply_up_again(served, caller, ws, go_on):
    send(ws, message=STORY, request_id="r1")
    conversation = until(ws, "token")[0]["conversation_id"]
    ws.close()
    with visiting(served) as other, socket(served, other.headers) as theirs:
        send(theirs, "resume", request_id="r1")
        assert until(theirs)[-1]["error"]["code"] == "unknown_request"
        assert say(theirs, "Go on.", conversation_id=conversation)["error"]["type"] == "not_found_error"
    with socket(served, caller.headers) as again:
        send(again, "resume", request_id="r1")
        assert until(again, "token")[-1]["text"] == "Once"
        go_on.set()
        assert until(again)[-1]["response"] == "Once more."


def test_of_a_message_of_a_megabyte_the_model_gets_what_fits(caller, ws):
    reply = say(ws, f"First. {'Tidy this. ' * 90_900}Last.", private=True)
    [read] = [each for each in caller.model.prompts if str(each).startswith("First.")]
    assert 4000 < len(read) < 4 * 4096 and read.endswith("Last.") and "too long for the model" in reply["response"]
    assert say(ws, "x" * 1_000_001)["error"]["param"] == "message"
