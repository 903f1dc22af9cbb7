"""OpenAI's chat completions and models. Every body that is read here is also checked for its shape."""

import json

import pytest

from tests.chat.completing import PATH, WEATHER, assistant, call, checked, chunks, complete, post, stored, text_of, user
from tests.chat.talking import commits
from tests.scripted_model import TOKENS, failure, streamed

pytestmark = commits
PERU = "What is the capital of Peru?"
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
USAGE = {"prompt_tokens": TOKENS - 2, "completion_tokens": 2, "total_tokens": TOKENS}
JSON = {"type": "json_object"}
FORCED = {"tools": [WEATHER], "tool_choice": "required"}


def part(text):
    return {"type": "text", "text": text}


def test_a_completion_has_its_usage_and_the_level(ada, model):
    model.says("It is Lima.")
    body = complete(ada, PERU)
    assert (text_of(body), body["usage"], body["model"]) == ("It is Lima.", USAGE, "recollect")
    assert (body["recollect"]["level"], body["recollect"]["sources"]) == (3, [])
    assert stored(ada) == [[PERU, "It is Lima."]]


def test_a_stream_has_one_id_the_role_first_and_usage_only_if_asked(ada, model):
    model.says(streamed("It is", " Lima.", finish="length"))
    *words, end, usage = chunks(ada, PERU, stream_options={"include_usage": True})
    assert [each["choices"][0]["delta"] for each in words] == [assistant("It is"), {"content": " Lima."}]
    assert (end["choices"][0]["finish_reason"], usage["choices"], usage["usage"]) == ("length", [], USAGE)
    assert len({each["id"] for each in (*words, end, usage)}) == 1
    assert all(each["choices"] for each in chunks(ada, PERU))


def test_an_answer_from_memory_needs_no_model_and_names_its_source(ada):
    note = ada.save("The spare key is with Nadia.")
    body, [first, *_, last] = complete(ada, "Who has my spare key?"), chunks(ada, "Who has my spare key?")
    assert "Nadia" in text_of(body) and "Nadia" in first["choices"][0]["delta"]["content"]
    assert body["recollect"]["sources"] == last["recollect"]["sources"] == [note["id"]]
    assert body["usage"]["total_tokens"] == 0


@pytest.mark.parametrize("fields", [FORCED, {"response_format": JSON}])
def test_a_forced_tool_or_a_format_always_reach_the_model(ada, model, fields):
    ada.save_all(["The spare key is with Nadia.", "Machine learning needs a held-out set."])
    model.says('{"ok": true}')
    messages = [
        "Who has my spare key?",
        "How many memories do I have?",
        "What is my blood type?",
        "Tell me about machine learning.",
        "Remember that the gate word is quince.",
        "Forget what I said about the gate word.",
        "thanks",
    ]
    assert [text_of(complete(ada, each, **fields)) for each in messages] == ['{"ok": true}'] * len(messages)
    assert all(request.items() >= fields.items() for request in model.requests)
    assert "Nadia" in model.systems[0]


def test_parts_reach_the_model_and_only_their_text_is_stored(ada, model, dump):
    contents = [[part("Name a fruit."), part("A red one.")], [IMAGE], [IMAGE], [part("Describe this."), IMAGE]]
    for content in contents:
        complete(ada, [user(content)])
    assert model.prompts == ["Name a fruit.\nA red one.", *contents[1:]]
    assert [texts[:-1] for texts in stored(ada)] == [["Name a fruit.\nA red one."], [], [], ["Describe this."]]
    assert "base64" not in dump()


def test_the_model_gets_one_system_message_first_and_no_role_twice_in_a_row(ada, model, dump):
    messages = [
        {"role": "developer", "content": [part("Speak like a buccaneer.")]},
        user("Name a fruit."),
        assistant(None),
        user("A red one."),
        assistant("Cherry."),
        {"role": "system", "content": "Be terse."},
        assistant("Or plum."),
        user("Name a tree."),
        user("A tall one."),
    ]
    complete(ada, messages)
    system, *rest = model.requests[0]["messages"]
    assert system["role"] == "system" and system["content"].startswith("Speak like a buccaneer.\n\nBe terse.")
    assert rest == [
        user("Name a fruit.\n\nA red one."),
        assistant("Cherry.\n\nOr plum."),
        user("Name a tree.\n\nA tall one."),
    ]
    assert "buccaneer" not in dump()


def test_a_tool_loop_is_one_stored_turn_without_the_tools_output(ada, model, dump):
    model.says(streamed(call("Lima")), streamed("Once more.", call("Quito")), "Both are mild.", "Pack a coat.")
    messages = [user("Compare the weather in Lima and Quito.")]
    while (choice := complete(ada, messages, tools=[WEATHER])["choices"][0])["finish_reason"] == "tool_calls":
        [wanted] = choice["message"]["tool_calls"]
        messages += [choice["message"], {"role": "tool", "tool_call_id": wanted["id"], "content": "mizzle\0 \ud83d"}]
    roles = ["system", "user", "assistant", "tool", "assistant", "tool"]
    assert [each["role"] for each in model.requests[2]["messages"]] == roles
    assert (messages[1]["content"], model.prompts[2]) == (None, "mizzle \ufffd")
    complete(ada, [*messages, choice["message"], user("Suggest a jacket.")], tools=[WEATHER])
    assert stored(ada) == [[messages[0]["content"], "Both are mild.", "Suggest a jacket.", "Pack a coat."]]
    assert "mizzle" not in dump()


def test_case_22_two_calls_without_an_index_reach_the_client_indexed(ada, model):
    model.says(streamed(call("Lima"), call("Quito"), finish="stop"))
    *deltas, end = (each["choices"][0] for each in chunks(ada, "Check the weather.", tools=[WEATHER]))
    calls = [each for choice in deltas for each in choice["delta"]["tool_calls"]]
    cities = [(each["index"], json.loads(each["function"]["arguments"])["city"]) for each in calls]
    assert (cities, end["finish_reason"]) == ([(0, "Lima"), (1, "Quito")], "tool_calls")
    assert len({each["id"] for each in calls}) == 2


def test_case_8_nul_and_half_an_emoji_are_cleaned_everywhere(ada, model):
    odd = "a\0b\ud83d"
    model.says(streamed("x\0\ud83d", "y"))
    messages = [{"role": "system", "content": odd}, user(odd), assistant(odd), user(odd), user([part(f"Spell {odd}")])]
    complete(ada, messages, model=odd, user=odd, stop=odd)
    assert stored(ada) == [["ab\ufffd", "Spell ab\ufffd", "x\ufffdy"]]


def test_sampling_parameters_reach_the_model_and_unknown_ones_do_not(ada, model):
    passed = {
        **{"temperature": 0, "top_p": 0.5, "presence_penalty": -1, "frequency_penalty": 1.5, "seed": 0},
        **{"stop": ["\n"], "logit_bias": {"7": -100}, "logprobs": True, "top_logprobs": 2, "max_tokens": 9},
        **{"reasoning_effort": "low", "verbosity": "low", "tools": [WEATHER], "tool_choice": "required"},
        "parallel_tool_calls": False,
        "response_format": {"type": "json_schema", "json_schema": {"name": "city", "schema": {"type": "object"}}},
    }
    complete(ada, PERU, **passed, user="someone", novelty={"x": 1}, n=1, store=True)
    complete(ada, PERU, max_completion_tokens=7, temperature=None, tools=[], tool_choice="auto")
    own = ("model", "messages", "stream", "stream_options")
    own_tools = {"max_tokens": 7, "tools": model.requests[1]["tools"]}  # it brought none, so it has Recollect's
    assert [{k: v for k, v in each.items() if k not in own} for each in model.requests] == [passed, own_tools]


def test_log_probabilities_and_refusals_are_passed_back(ada, model):
    chances = {"content": [{"token": "Lima", "logprob": -0.1, "bytes": [76], "top_logprobs": []}], "refusal": None}
    model.says(streamed({"choices": [{"index": 0, "delta": {"content": "Lima"}, "logprobs": chances}]}))
    assert complete(ada, PERU, logprobs=True)["choices"][0]["logprobs"] == chances
    assert chunks(ada, PERU, logprobs=True)[0]["choices"][0]["logprobs"] == chances
    model.says(streamed({"refusal": "No."}))
    assert complete(ada, PERU)["choices"][0]["message"] == {"role": "assistant", "content": None, "refusal": "No."}


def test_a_wrong_type_anywhere_is_a_400_or_is_harmless(ada, model):
    wrong = [None, True, -1, 10**30, "", "x", [], [None], [[]], {}, {"type": []}, [{"type": {}}], [{"type": "text"}]]
    names = """model messages stream_options user n temperature max_tokens seed stop logit_bias logprobs top_logprobs
        tools tool_choice parallel_tool_calls response_format functions""".split()
    quick = {"model": "recollect-no-memory", "messages": [user("hi")]}
    bodies = [quick | {name: value} for name in names for value in wrong] + wrong
    for name in ("role", "content", "tool_calls", "tool_call_id", "name"):
        for message in (user("hi"), assistant("hi"), {"role": "tool", "content": "hi"}, {"role": "system"}):
            bodies += [quick | {"messages": [user("hi"), message | {name: value}]} for value in wrong[::2]]
    for body in bodies:
        response = ada.post(PATH, body)
        assert response.status_code in (200, 400), (body, response.content)
        checked(response.json())


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"temperature": "hot"}, "temperature"),
        ({"stream": "yes"}, "stream"),
        ({"n": 2}, "n"),
        ({"tools": [{"type": "function"}]}, "tools"),
        ({"messages": [user("hi"), {"role": "robot"}]}, "messages[1].role"),
        ({"messages": [user(None)]}, "messages"),
        ({"messages": [user("x" * 1_000_001)]}, "messages[0].content"),
    ],
)
def test_a_refusal_names_the_parameter(ada, fields, param):
    response = post(ada, **{"messages": PERU} | fields)
    assert (response.status_code, response.json()["error"]["param"], stored(ada)) == (400, param, [])


def test_odd_bodies_and_headers_are_refused_plainly(ada, bob, model):
    endless = '{"messages": [{"role": "user", "content": "hi"}], "logit_bias": {"1": 1e999}}'
    for body in (endless, "{", '{"a":' * 100 + "1" + "}" * 100):
        assert ada.client.post(PATH, body, "application/json").status_code == 400
    bob.save("Tea.", workspace="home")
    statuses = [post(ada, PERU, {"X-Recollect-Workspace": name}).status_code for name in ("x" * 999, "bob/home")]
    assert (statuses, stored(ada)) == ([400, 404], [])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("upstream", "status"), [(400, 400), (404, 404), (401, 502), (500, 502)])
def test_a_program_gets_the_models_failure_as_a_status(ada, model, stream, upstream, status):
    model.says(failure(upstream, "Too long."))
    response = post(ada, PERU, response_format=JSON, stream=stream)
    assert (response.status_code, response["X-Should-Retry"]) == (status, "false")
    assert str(upstream) in response.json()["error"]["message"]
    assert stored(ada) == [[PERU]]


def test_a_person_is_told_of_the_failure_in_the_reply(ada, model):
    model.says(failure(500))
    body = complete(ada, PERU)
    assert "status 500" in text_of(body) and body["recollect"]["degraded"]


def test_a_failure_in_mid_stream_is_an_error_event_and_the_start_is_kept(ada, model):
    model.says(streamed("It is", broken=True))
    first, last = chunks(ada, PERU)
    assert (first["choices"][0]["delta"]["content"], last["error"]["code"]) == ("It is", "model_failed")
    assert post(ada, PERU).status_code == 502
    assert stored(ada) == [[PERU, "It is"]]


def test_without_a_model_a_person_is_told_and_a_program_gets_a_503(ada):
    assert "no language model" in text_of(complete(ada, PERU))
    for fields in (FORCED, {"model": "recollect-no-memory"}):
        response = post(ada, PERU, **fields)
        assert (response.status_code, response.json()["error"]["code"]) == (503, "no_model")
    assert [each["id"] for each in ada.get("/v1/models").json()["data"]] == ["recollect", "recollect-no-memory"]


def test_upstream_names_are_listed_and_have_memory(ada, model):
    model.names.append("org/other:7b")
    names = [each["id"] for each in checked(ada.get("/v1/models").json())["data"]]
    assert names == ["recollect", "recollect-no-memory", "scripted", "org/other:7b"]
    assert checked(ada.get("/api/v1/models/org/other:7b").json())["id"] == "org/other:7b"
    assert checked(ada.get("/v1/models/none").json())["error"]["code"] == "model_not_found"
    ada.save("The spare key is with Nadia.")
    assert complete(ada, "Who has my spare key?", model="org/other:7b")["model"] == "org/other:7b"
    assert (model.requests[0]["model"], "Nadia" in model.systems[0]) == ("org/other:7b", True)


def test_the_model_without_memory_neither_reads_nor_writes(ada, model, dump):
    ada.save("My name is Ada, and the spare key is with Nadia.", anchor=True)
    before = dump()
    messages = [user("Who has my spare key?"), assistant("Who knows."), user("Remember that I like quince.")]
    complete(ada, messages, model="recollect-no-memory")
    assert (model.requests[0]["model"], model.requests[0]["messages"]) == ("scripted", messages)
    [added] = set(dump().splitlines()) ^ set(before.splitlines())
    assert added.startswith("inference_modelcall:")  # its tokens, with no text and no user
