"""Whole turns against each provider's refusals. The model is named "scripted", so nothing can go by its name."""

import json

import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk

from inference.llm import client, configuration, quirks, responses
from inference.llm.connection_test import diagnose
from inference.llm.errors import EmptyReply
from tests.chat.completing import WEATHER, assistant, chunks, complete, post, text_of, user
from tests.chat.talking import commits, say
from tests.chat.tooling import calling, plan_of
from tests.inference.providers import ANSWER, PROVIDERS, Gemini, Ollama, OpenAI, OpenAIProxy
from tests.scripted_model import Reply, completion, failure, streamed

pytestmark = commits
each_provider = pytest.mark.parametrize("kind", PROVIDERS)
QUESTION = [user("Is it raining in Oslo?")]


def ask_briefly():
    return client.complete(system="Say yes or no.", user="Is it?", max_tokens=5).text


def answered(message):
    """The conversation after the client has run the call."""
    return [*QUESTION, message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "Rain."}]


def streamed_message(api, messages, **fields):
    """As the SDK puts it together."""
    state = ChatCompletionStreamState()
    for chunk in chunks(api, messages, **fields):
        state.handle_chunk(ChatCompletionChunk.model_validate(chunk))
    return state.current_completion_snapshot.choices[0].message.model_dump()


@each_provider
def test_a_turn_uses_two_tools_and_the_reasoning_goes_back(ada, model, kind):
    provider = kind(model)
    first = say(ada, "Name a fish.")
    assert (first["response"], first["degraded"], plan_of(ada)) == (ANSWER, False, ["Müll rausbringen"])
    assert provider.states == [provider.state_for(name) for name in ("memory_search", "daily_plan")]

    assert say(ada, "Name a bird.", first)["response"] == ANSWER
    provider.refusals.clear()
    assert (say(ada, "Name a tree.", first)["response"], provider.refusals) == (ANSWER, [])


@each_provider
def test_a_client_with_its_own_tools_carries_the_reasoning_or_drops_it(ada, model, kind):
    provider, fields = kind(model), {"tools": [WEATHER], "temperature": 0.2, "top_p": 0.9, "seed": 1}
    whole = complete(ada, QUESTION, **fields)["choices"][0]["message"]
    assert text_of(complete(ada, answered(whole), **fields)) == ANSWER
    assert provider.states == [provider.state_for("weather")]
    assert text_of(complete(ada, answered(streamed_message(ada, QUESTION, **fields)), **fields)) == ANSWER
    # Thinking is streamed as `reasoning_content`, which Ollama neither reads nor needs.
    assert provider.states == [None if kind is Ollama else provider.state_for("weather")]

    bare = assistant(None) | {"tool_calls": [{key: whole["tool_calls"][0][key] for key in ("id", "type", "function")}]}
    assert text_of(complete(ada, answered(bare), **fields)) == ANSWER


@each_provider
def test_recollects_own_tools_keep_the_reasoning_beside_a_clients(ada, model, kind):
    provider = kind(model)
    clock = {"type": "function", "function": {"name": "clock", "parameters": {"type": "object"}}}
    assert text_of(complete(ada, "Name a fish.", tools=[clock])) == ANSWER
    assert provider.states == [provider.state_for(name) for name in ("memory_search", "daily_plan")]


@each_provider
def test_a_short_request_is_answered_and_the_next_takes_one_call(model, kind):
    kind(model)
    assert ask_briefly() == ANSWER
    model.requests.clear()
    assert (ask_briefly(), len(model.requests)) == (ANSWER, 1)


@each_provider
def test_the_connection_test_makes_a_call_and_sends_its_result(model, kind):
    provider = kind(model)
    diagnosis = diagnose(configuration.endpoints()[0])
    assert (diagnosis.message, diagnosis.calls_tools) == ("scripted answered. Streaming and tool calls work.", True)
    assert provider.states == [provider.state_for("memory_search")]


@pytest.mark.parametrize(
    ("script", "works", "said"),
    [
        ([completion("")], False, "wrote nothing"),
        (
            ["Hi.", streamed("Half", broken=True)],
            False,
            "not a streamed request with a tool: the language model's reply broke",
        ),
        (["Hi.", failure(400, "No tools here."), "Hi."], True, "refuses tools"),
        (["Hi.", failure(400, "No tools here."), failure(400, "No streams.")], False, "It says: No streams."),
        (["Hi.", "Green, I guess."], True, "did not call"),
        (["Hi.", streamed(*["On and on. " * 20] * 20)], True, "did not call"),
        (["Hi.", calling(("memory_search", {})), failure(400, "Bad role.")], False, "not the request with the tool's"),
    ],
)
def test_the_connection_test_says_which_request_failed(model, script, works, said):
    model.says(*script)
    diagnosis = diagnose(configuration.endpoints()[0])
    assert said in diagnosis.message
    assert (diagnosis.works, diagnosis.calls_tools) == (works, False)


@pytest.mark.parametrize("kind", [OpenAI, Gemini])
def test_another_models_reasoning_is_left_out_of_that_request_alone(ada, model, kind):
    provider = kind(model)
    own = complete(ada, QUESTION, tools=[WEATHER])["choices"][0]["message"]
    foreign = json.loads(json.dumps(own).replace(provider.state_for("weather"), "from elsewhere"))
    for message in (foreign, own):
        assert text_of(complete(ada, answered(message), tools=[WEATHER])) == ANSWER
    assert provider.states == [provider.state_for("weather")]


def test_a_clients_effort_is_kept_through_responses_and_never_costs_the_tools(ada, model):
    OpenAIProxy(model)
    assert text_of(complete(ada, "Name a fish.", reasoning_effort="high")) == ANSWER
    assert [request["reasoning"] for request in model.requests if "input" in request] == [{"effort": "high"}]
    assert plan_of(ada) == ["Müll rausbringen"]


def test_a_server_that_refuses_resent_thinking_gets_none(ada, model):
    provider = OpenAIProxy(model)
    history = [user("Name a fish."), assistant("Cod.") | {"reasoning_content": "Hm."}, user("Name another.")]
    for _ in range(2):
        assert text_of(complete(ada, history, model="recollect-no-memory")) == ANSWER
    assert provider.refusals == ["Unknown parameter: 'reasoning_content'."]


def test_a_secret_in_resent_thinking_is_withheld(ada, model):
    ada.save("The wifi password is tulip-Kestrel-91.")
    earlier = assistant("Noted.") | {"reasoning_content": "They have tulip-Kestrel-91."}
    complete(ada, [user("Name a fish."), earlier, user("Name a bird.")])
    assert "They have [secret" in json.dumps(model.requests) and "Kestrel" not in json.dumps(model.requests)


def test_fields_that_are_streamed_in_pieces_come_out_whole(ada, model):
    def detail(**fields):
        return {"reasoning_details": [{"type": "reasoning.text", "index": 0, **fields}], "channel": "final"}

    model.says(streamed(detail(text="Let me "), detail(text="see.", signature=None), detail(signature="abc"), "Cod."))
    message = complete(ada, "Name a fish.")["choices"][0]["message"]
    assert message | detail(text="Let me see.", signature="abc") == message


def test_a_model_that_thinks_away_a_clients_limit_answers_and_others_may_still_think(ada, model):
    Ollama(model)
    ask_briefly()
    assert text_of(complete(ada, "Name a fish.", model="recollect-no-memory", max_tokens=20)) == ANSWER
    assert model.requests[-1]["max_tokens"] == 20
    complete(ada, "Name a fish.", model="recollect-no-memory", max_tokens=1000)
    assert "reasoning_effort" not in model.requests[-1]


def test_a_summary_that_thinking_cut_short_is_asked_for_again(model):
    choice = {"message": {"content": "They spoke ab"}, "finish_reason": "length"}
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 60}
    model.says(Reply(json.dumps({"choices": [choice], "usage": usage})), "They spoke about fish.")
    assert ask_briefly() == "They spoke about fish."


def test_a_model_that_only_ever_thinks_gives_no_answer(model):
    model.says(Reply(json.dumps({"choices": [{"message": {"reasoning": "No"}, "finish_reason": "length"}]})))
    with pytest.raises(EmptyReply):
        ask_briefly()
    assert [request["max_tokens"] for request in model.requests] == [5, 5, 5 + quirks.THINKING_TOKENS]


def test_the_fallback_answers_after_a_model_that_only_thought(ada, model, settings):
    settings.RECOLLECT_FALLBACK_MODEL = "spare"
    model.says(lambda body: "Cod." if body["model"] == "spare" else streamed({"reasoning": "Hm."}))
    assert say(ada, "Name a fish.")["response"] == "Cod."


@pytest.mark.parametrize("reply", [streamed(), streamed({"reasoning": "Hm."}), calling(("unknown", {})), "[mem_zzz9]"])
def test_an_empty_reply_in_chat_is_said_to_be_one(ada, model, reply):
    model.says(reply)
    response = ada.post("/api/v1/chat", {"message": "thanks"})
    assert "reply was empty" in response.text


def test_a_models_refusal_is_shown_in_chat(ada, model):
    model.says(streamed({"refusal": "I cannot help with that."}))
    assert say(ada, "Name a fish.")["response"] == "I cannot help with that."


def test_a_refusal_that_nothing_mends_reaches_the_client(ada, model):
    OpenAI(model)
    response = post(ada, QUESTION, tools=[WEATHER], stop=["x"])
    assert (response.status_code, "Unsupported parameter: 'stop'" in response.text) == (400, True)
    assert complete(ada, QUESTION, tools=[WEATHER])["choices"][0]["finish_reason"] == "tool_calls"


def test_a_response_that_failed_is_no_answer(ada, model):
    OpenAI(model)
    event = {"type": "response.failed", "response": {"status": "failed", "error": {"message": "Oops."}}}
    model.responds = lambda body: Reply(f"data: {json.dumps(event)}\n\n", content_type="text/event-stream")
    assert "reported an error" in say(ada, "Name a fish.")["response"]


def test_pictures_formats_and_choices_are_translated_for_responses():
    parts = [{"type": "text", "text": "This?"}, {"type": "image_url", "image_url": {"url": "data:x"}}]
    request = responses.as_request(
        {
            "messages": [user(parts)],
            "tool_choice": {"type": "function", "function": {"name": "weather"}},
            "response_format": {"type": "json_schema", "json_schema": {"name": "it", "schema": {"type": "object"}}},
            "reasoning_effort": "high",
        }
    )
    picture = {"type": "input_image", "image_url": "data:x", "detail": "auto"}
    assert request["input"] == [user([{"type": "input_text", "text": "This?"}, picture])]
    assert request["tool_choice"] == {"type": "function", "name": "weather"}
    assert request["text"] == {"format": {"type": "json_schema", "name": "it", "schema": {"type": "object"}}}
    assert request["reasoning"] == {"effort": "high"}


def test_anthropics_models_are_listed_with_its_own_headers(model, settings):
    def listed(headers):
        if headers["Authorization"] or headers["X-Api-Key"] != "own" or not headers["Anthropic-Version"]:
            return failure(401, "Invalid bearer token")
        return {"data": [{"id": "other"}]}

    settings.OPENAI_API_KEY, model.pages["/models"] = "own", listed
    assert configuration.model_names() == ["scripted", "other"]


def test_a_model_listed_by_a_longer_name_is_not_said_to_be_missing(model):
    model.names = ["models/scripted"]
    model.says(failure(400, "Not in your region."))
    assert diagnose(configuration.endpoints()[0]).message.startswith("The server answered with status 400.")
    assert configuration.model_names() == ["scripted"]
