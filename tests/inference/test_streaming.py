import asyncio
import json
import threading
from contextlib import aclosing

import pytest

from core import breakers
from inference.llm import client, transport
from inference.llm.client import ModelFailure, Rejected
from inference.llm.configuration import Endpoint
from inference.llm.streaming import Finished, Text, Thinking, stream
from tests.scripted_model import TOKENS, Reply, completion, failure, running_model, scripted_model, streamed

HELLO = [{"role": "user", "content": "Hello?"}]


@pytest.fixture
def model(settings):
    with scripted_model(settings) as model:
        yield model


@pytest.fixture
def spare():
    with running_model() as model:
        model.says("From the spare.")
        yield model


def start(*models, key="", **options):
    return stream([Endpoint(model.url, key, "scripted") for model in models], HELLO, options)


async def collect(events):
    return [event async for event in events]


def run(*models, **options):
    return asyncio.run(collect(start(*models, **options)))


def joined(events, kind=Text):
    return "".join(event.text for event in events if isinstance(event, kind))


def test_words_come_one_by_one_and_then_the_usage(model):
    model.says("Hello there.")
    finished = Finished("stop", (), TOKENS - 2, 2, "scripted", None)
    assert run(model, temperature=0.3) == [Text("Hello"), Text(" there."), finished]
    assert model.requests[0]["temperature"] == 0.3


def test_usage_that_never_comes_is_estimated(model):
    model.says(streamed("Hello there, Ada.", usage=False))
    finished = run(model)[-1]
    assert (finished.prompt_tokens, finished.completion_tokens) == (2, 5)


@pytest.mark.parametrize(
    ("given", "reason"), [("length", "length"), ("eos", "stop"), ("tool_calls", "stop"), (None, "stop")]
)
def test_the_reason_is_one_that_clients_know(model, given, reason):
    model.says(streamed("Hi.", finish=given))
    assert run(model)[-1].reason == reason


@pytest.mark.parametrize(
    "parts",
    [
        ["<think>a < b</think>\n\nHello."],
        list("\n<think>a < b</think>\n\nHello."),
        [{"reasoning_content": "a < b"}, "Hello."],
        [{"reasoning": "a <"}, {"reasoning": " b", "content": "Hello."}],
    ],
)
def test_thinking_is_told_from_the_answer(model, parts):
    model.says(streamed(*parts))
    events = run(model)
    assert (joined(events, Thinking), joined(events)) == ("a < b", "Hello.")


@pytest.mark.parametrize(
    "text",
    [
        "<th",
        "<thing>",
        "Write <think>x</think>.",
        "    indented",
        "End with `</think>`.",
        "Use </think> last.",
        "```\n</think>\n```",
        "a </th",
        "a\u2028b",
    ],
)
def test_other_text_is_left_as_it_is(model, text):
    model.says(streamed(*text))
    assert joined(run(model)) == text


def test_a_character_cut_in_two_is_joined_and_what_cannot_be_stored_is_cleaned(model):
    model.says(streamed("a\ud83d", "\ude00b\0", "\ud83d", "c"))
    assert joined(run(model)) == "a😀b\ufffdc"


def test_logprobs_and_refusals_are_passed_on(model):
    logprobs = {"content": [{"token": "Hi", "logprob": -0.1}], "refusal": None}
    model.says(
        streamed({"choices": [{"delta": {"content": "Hi"}, "logprobs": logprobs}]}), streamed({"refusal": "No."})
    )
    assert run(model)[0] == Text("Hi", logprobs)
    assert run(model)[-1].refusal == "No."


def call(name=None, arguments=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize(
    "parts",
    [
        [
            call("f", "", index=0, id="a"),
            call("f", "", index=1, id="b"),
            call(None, '{"x": 1}', index=0),
            call(None, '{"x": 2}', index=1),
        ],
        [call("f", '{"x": 1}'), call("f", '{"x": 2}')],
        [call("f", '{"x"'), call(None, ": 1}"), call("f"), call(None, '{"x": 2}')],
        [call("f", '{"x": 1}', index=0, id="a"), call("f", '{"x": 2}', index=0, id="b")],
        [call("f", '{"x": 1}', index=0, id="a"), call("f", '{"x": 2}', index=0, id="a")],
        [call("f", '{"x"', index=0), call("f", ": 1}", index=0), call("f", {"x": 2}, index=0)],
        [call("f", id="a"), call("f", id="b"), call(None, '{"x": 1}', id="a"), call(None, '{"x": 2}', id="b")],
    ],
)
def test_two_tool_calls_come_out_whole_however_they_were_streamed(model, parts):
    model.says(streamed(*parts, finish="stop"))
    [finished] = run(model)
    assert finished.reason == "tool_calls"
    assert [each["function"] for each in finished.tool_calls] == [
        {"name": "f", "arguments": json.dumps({"x": x})} for x in (1, 2)
    ]
    assert len({each["id"] for each in finished.tool_calls} - {""}) == 2


def test_a_server_that_does_not_stream_is_understood(model):
    model.says(completion("All at once."))
    assert run(model) == [Text("All at once."), Finished("stop", (), TOKENS - 2, 2, "scripted")]


def test_a_server_that_refuses_stream_options_is_not_sent_them_again(model):
    model.says(lambda body: failure(422, "Extra input: stream_options") if "stream_options" in body else "Hi.")
    assert [joined(run(model)), joined(run(model))] == ["Hi.", "Hi."]
    assert len(model.requests) == 3


def test_the_limit_gets_the_name_that_the_server_reads(model):
    model.says("Hi.", failure(400, "Unsupported parameter: 'max_tokens'."), "Hi.")
    run(model, max_completion_tokens=9)
    run(model, max_completion_tokens=9, temperature=0)
    limits = [
        {name: value for name, value in sent.items() if name.startswith(("max", "temp"))} for sent in model.requests
    ]
    assert (limits[0], limits[-1]) == ({"max_tokens": 9}, {"max_completion_tokens": 9})


@pytest.mark.parametrize(
    "reply",
    [
        failure(500),
        failure(404),
        streamed(broken=True),
        streamed(" ", "\n"),
        streamed({"error": {"message": "Overloaded."}}),
        streamed(call("f", "{"), broken=True),
        streamed(b"data: {not json\n\n"),
        streamed({"content": 7}),
        Reply("<html>Welcome</html>", content_type="text/html"),
        Reply("null"),
    ],
)
def test_a_failure_before_the_first_word_goes_on_to_the_fallback(model, spare, reply):
    model.says(reply)
    assert joined(run(model, spare)) == "From the spare."
    with pytest.raises(ModelFailure):
        run(model)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (streamed("Half", broken=True), "broke off"),
        (Reply('data: {"choices": [{"delta": {"content": "Half"}}]}\n\n', content_type="text/plain"), "broke off"),
        (streamed("Half", {"error": {"message": "Out of memory."}}), "Out of memory"),
        (streamed("Half", b"event: error\ndata: Out of memory.\n\n"), "Out of memory"),
        (streamed("Half", threading.Event()), "stalled"),
        (streamed("Half", *[b": working\n\n"] * 500, pause=0.02), "stalled"),
    ],
)
def test_a_failure_after_the_first_word_is_raised(model, spare, settings, reply, cause):
    settings.RECOLLECT_MODEL_TIMEOUT = 1
    model.says(reply)

    async def read():
        events = start(model, spare)
        assert await anext(events) == Text("Half")
        with pytest.raises(ModelFailure, match=cause):
            await anext(events)

    asyncio.run(read())
    assert not spare.requests


def test_a_reply_that_gave_its_reason_is_whole_even_if_the_connection_then_breaks(model):
    model.says(streamed("Hi.", {"choices": [{"delta": {}, "finish_reason": "length"}]}, broken=True))
    assert run(model)[-1].reason == "length"


def test_a_refusal_carries_the_servers_words_without_the_key(model):
    model.says(failure(400, "Too long for hunter2-key. " + "x" * 5000))
    for _ in range(breakers.FAILURES_TO_OPEN + 1):
        with pytest.raises(Rejected) as caught:
            run(model, key="hunter2-key")
    assert caught.value.status == 400
    assert caught.value.detail.startswith("Too long for [key].")
    assert len(caught.value.detail) <= 300


def test_streams_and_completions_share_a_breaker(model):
    model.says(streamed("Half", broken=True))
    for _ in range(breakers.FAILURES_TO_OPEN):
        with pytest.raises(ModelFailure, match="broke off"):
            run(model)
    with pytest.raises(ModelFailure, match="keeps failing"):
        client.complete(system="", user="Hello?", max_tokens=5)


@pytest.mark.parametrize("how", ["close", "cancel"])
def test_stopping_hangs_up_and_does_not_open_the_breaker(model, how):
    model.says(streamed("Half", threading.Event()))

    async def stop():
        for _ in range(breakers.FAILURES_TO_OPEN + 1):
            model.hung_up.clear()
            async with aclosing(start(model)) as events:
                assert await anext(events) == Text("Half")
                if how == "cancel":
                    with pytest.raises(TimeoutError):
                        await asyncio.wait_for(anext(events), 0.01)
            assert model.hung_up.wait(10)

    asyncio.run(stop())


def test_fifty_streams_run_at_once_and_their_connections_are_kept(model):
    everyone = threading.Barrier(50, timeout=30)
    model.says(lambda body: f"Number {everyone.wait()}")

    async def twice():
        return [await asyncio.gather(*(collect(start(model)) for _ in range(50))) for _ in range(2)]

    for replies in asyncio.run(twice()):
        assert len({joined(events) for events in replies}) == 50
    assert len(model.connections) < 100


@pytest.mark.parametrize(
    "parts", [["plan\n</think>\n\nAnswer"], list("plan\n</think>\n\nAnswer"), ["plan\n</think>Answer"]]
)
def test_thinking_that_the_chat_template_opened_is_taken_back_and_from_then_on_never_given_as_text(model, parts):
    model.says(streamed(*parts))
    first, second = run(model), run(model)
    taken_back = "".join(event.text for event in first if isinstance(event, Thinking) and event.was_text)
    assert (joined(first, Thinking), joined(first).removeprefix(taken_back)) == ("plan\n", "Answer")
    assert (joined(second, Thinking), joined(second)) == ("plan\n", "Answer")
    model.says("No thinking now.")
    assert joined(run(model)) == "No thinking now."
    assert run(model)[0] == Text("No")


@pytest.mark.parametrize("noise", [b"event: ping\ndata: alive\n\n", b"retry: 3000\n\n", b"id: 1\n\n: working\n\n"])
def test_keep_alive_events_are_skipped(model, noise):
    model.says(streamed("Hel", noise, "lo.", finish=None, usage=False))
    assert joined(run(model)) == "Hello."


def test_a_response_of_unbounded_size_is_cut_off(model, monkeypatch):
    monkeypatch.setattr(transport, "_MAX_RESPONSE_BYTES", 10_000)
    model.says(streamed("Half", b"data: " + b"x" * 20_000, threading.Event(), pause=0.05))
    with pytest.raises(ModelFailure, match="broke off"):
        run(model)


def test_a_server_gets_only_its_own_key_and_nothing_about_this_machine(model, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private\nX-Team: private")
    run(model)
    run(model, key="own")
    transport.list_models(model.url, "own", timeout=5)
    sent = [*model.headers, *model.listings]
    assert [headers["Authorization"] for headers in sent] == ["Bearer none", "Bearer own", "Bearer own"]
    usual = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}
    assert {name.lower() for headers in sent for name in headers} - usual == {"authorization"}
    assert {headers["User-Agent"] for headers in sent} == {"Recollect"}
