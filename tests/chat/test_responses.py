"""POST /v1/responses: what it reads, and what it answers."""

import json

import pytest
from django.test import Client

from tests.chat.completing import stored
from tests.chat.responding import PATH, WEATHER, calling, events, message, refusal, respond, results, seen, text_of
from tests.chat.talking import commits
from tests.chat.tooling import offered
from tests.scripted_model import TOKENS, failure, streamed

pytestmark = commits
PERU, CHECK = "What is the capital of Peru?", "Check the weather."
IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,AAAA", "detail": "auto"}
PATCH = {"type": "custom", "name": "apply_patch", "format": {"type": "grammar", "syntax": "lark", "definition": "a: b"}}
CRM = {"type": "namespace", "name": "crm", "description": "Customers.", "tools": [WEATHER | {"name": "find" * 16}]}
CODEX = {"originator": "codex_exec", "thread-id": "one"}
OPENING = [
    message("developer", "<permissions instructions>Read only.</permissions instructions>"),
    message(
        "user",
        "# AGENTS.md instructions for /src\n\n<INSTRUCTIONS>\nI always use tabs.\n</INSTRUCTIONS>",
        "<environment_context>\n  <cwd>/src</cwd>\n</environment_context>",
    ),
]


def test_memory_answers_without_a_model_and_names_its_level_and_sources(ada):
    note = ada.save("The spare key is with Nadia.")
    whole = respond(ada, "Who has the spare key?")
    assert "Nadia" in text_of(whole)
    assert (whole["recollect"]["level"], whole["recollect"]["sources"]) == (2, [note["id"]])
    assert text_of(events(ada, "Who has the spare key?")[-1]["response"]) == text_of(whole)


def test_instructions_items_and_options_reach_the_model(ada, model):
    schema = {"name": "city", "schema": {"type": "object"}, "strict": True}
    asked = {"role": "user", "content": [{"type": "input_text", "text": PERU}, IMAGE]}
    others = [{"type": "reasoning", "summary": [], "encrypted_content": "é"}, {"type": "web_search_call"}]
    response = respond(
        ada,
        [
            message("developer", "Use JSON."),
            {"role": "user", "content": "Hi."},
            *others,
            message("assistant", "Hello."),
            asked,
        ],
        instructions="Be brief.",
        text={"format": {"type": "json_schema", **schema}},
        max_output_tokens=50,
        reasoning={"effort": "low"},
        metadata={"run": "7"},
    )
    sent = model.requests[-1]
    assert "Be brief.\n\nUse JSON." in model.systems[-1]
    parts = [{"type": "text", "text": PERU}, {"type": "image_url", "image_url": {"url": IMAGE["image_url"]}}]
    assert seen(model) == [("user", "Hi."), ("assistant", "Hello."), ("user", parts)]
    assert sent["response_format"] == {"type": "json_schema", "json_schema": schema}
    assert (sent["max_tokens"], sent["reasoning_effort"]) == (50, "low")
    assert (response["usage"]["total_tokens"], response["metadata"]) == (TOKENS, {"run": "7"})
    assert stored(ada) == [[PERU, "An answer."]]


def test_a_stream_has_every_event_in_order(ada, model):
    model.says(streamed({"reasoning_content": "Hm."}, "Let me look.", calling("weather", {})))
    kinds = [event["type"].removeprefix("response.") for event in events(ada, CHECK, tools=[WEATHER])]
    expected = """created in_progress
        output_item.added reasoning_summary_part.added reasoning_summary_text.delta reasoning_summary_text.done
        reasoning_summary_part.done output_item.done
        output_item.added content_part.added output_text.delta output_text.done content_part.done output_item.done"""
    call = "output_item.added function_call_arguments.delta function_call_arguments.done output_item.done completed"
    assert (kinds[:14], kinds[-5:]) == (expected.split(), call.split())


def test_a_reply_that_is_cut_off_is_incomplete_and_a_refusal_is_one(ada, model):
    model.says(streamed("It is", finish="length"), streamed({"refusal": "No."}))
    last = events(ada, PERU, instructions="Be brief.")[-1]
    assert (last["type"], last["response"]["incomplete_details"]) == (
        "response.incomplete",
        {"reason": "max_output_tokens"},
    )
    refused = events(ada, PERU, model="recollect-no-memory")[-1]["response"]
    assert refused["output"][-1]["content"] == [{"type": "refusal", "refusal": "No."}]


def test_a_failure_has_its_status_before_the_stream_and_ends_one_that_has_begun(ada, model):
    model.says(failure(404), streamed("It is", broken=True))
    assert refusal(ada, PERU, model="none", stream=True)["status"] == 404
    *_, error, failed = events(ada, PERU)
    assert (error["type"], error["code"], failed["type"]) == ("error", "model_failed", "response.failed")
    assert (text_of(failed["response"]), failed["response"]["error"]["message"]) == ("It is", error["message"])


def test_custom_and_grouped_tools_become_functions_and_hosted_ones_are_left_out(ada, model):
    def call_all(body):
        (long_name,) = (name for name in offered(body) if name.endswith("findfind"))
        assert len(long_name) == 64
        return streamed(calling("apply_patch", {"input": "+é"}), calling(long_name, {"who": "Bo"}))

    model.says(call_all, "Done.")
    tools = [PATCH, CRM, {"type": "web_search"}]
    first = events(ada, CHECK, tools=tools)[-1]["response"]
    patch, find = first["output"]
    assert (patch["type"], patch["name"], patch["input"]) == ("custom_tool_call", "apply_patch", "+é")
    assert (find["namespace"], find["name"], find["arguments"]) == ("crm", "find" * 16, '{"who": "Bo"}')
    assert first["recollect"]["ignored_tools"] == ["web_search"]
    assert "a: b" in json.dumps(model.requests[0]["tools"])

    outputs = [results(first, [IMAGE])[0], results(first, "Found.")[1]]
    assert text_of(respond(ada, [message("user", CHECK), *first["output"], *outputs], tools=tools)) == "Done."
    assert [role for role, _ in seen(model)] == ["user", "assistant", "tool", "tool", "user"]
    assert seen(model)[-1][1][0]["type"] == "image_url"
    resent = [call["function"]["name"] for call in model.requests[-1]["messages"][2]["tool_calls"]]
    assert set(resent) <= set(offered(model.requests[0]))
    assert stored(ada) == [[CHECK, "Done."]]


@pytest.mark.parametrize("is_resent", [True, False])
def test_a_models_reasoning_state_comes_back_to_it_with_the_results(ada, model, is_resent):
    signature = {"google": {"thought_signature": "c2ln"}}
    model.says(streamed({"reasoning_content": "Hm."}, calling("weather", {}, extra_content=signature)), "Mild.")
    first = respond(ada, CHECK, tools=[WEATHER])
    earlier = [message("user", CHECK), *first["output"]] if is_resent else []
    respond(ada, [*earlier, *results(first, "12 C")], after=None if is_resent else first, tools=[WEATHER])
    reply = model.requests[-1]["messages"][-2]
    assert (reply["reasoning_content"], reply["tool_calls"][0]["extra_content"]) == ("Hm.", signature)


def test_tool_choice_names_a_tool_or_narrows_them(ada, model):
    named = {"type": "custom", "name": "apply_patch"}
    respond(ada, CHECK, tools=[WEATHER, PATCH], tool_choice=named)
    assert model.requests[-1]["tool_choice"] == {"type": "function", "function": {"name": "apply_patch"}}
    respond(
        ada, CHECK, tools=[WEATHER, PATCH], tool_choice={"type": "allowed_tools", "mode": "required", "tools": [named]}
    )
    assert (list(offered(model.requests[-1])), model.requests[-1]["tool_choice"]) == (["apply_patch"], "required")


def test_what_codex_adds_reaches_the_model_in_its_place_and_is_not_stored(ada, model, dump):
    model.says(streamed(calling("weather", {})), "Mild.", "Lima.")
    codex = {"headers": CODEX, "tools": [WEATHER], "store": False}
    wrapped = f"# Context from my IDE setup:\n\n## Active file: quokka.py\n\n## My request for Codex:\n{CHECK}\n"
    sent = [*OPENING, message("user", wrapped), message("user", "<skill>\n<name>numbat</name>\n</skill>")]
    first = respond(ada, sent, **codex)
    assert "I always use tabs." in model.systems[-1]
    assert all(word in seen(model)[0][1] for word in ("quokka", CHECK, "numbat"))

    sent += [
        *first["output"],
        *results(first, "12 C"),
        message("user", "<subagent_notification>dingo</subagent_notification>"),
    ]
    second = respond(ada, sent, **codex)
    assert [role for role, _ in seen(model)] == ["user", "assistant", "tool", "user"]

    sent += [
        *second["output"],
        message("user", "<user_shell_command>wombat</user_shell_command>"),
        message("user", PERU),
    ]
    respond(ada, sent, **codex)
    assert "wombat" in seen(model)[-1][1]
    assert stored(ada) == [[CHECK, "Mild.", PERU, "Lima."]]
    assert not [word for word in ("always use tabs", "quokka", "numbat", "dingo", "wombat") if word in dump()]


def test_an_order_from_codex_is_carried_out(ada):
    response = respond(ada, [*OPENING, message("user", "Remember that we deploy on Fridays.")], CODEX, tools=[PATCH])
    assert response["recollect"]["route"] == "remember"
    assert "Fridays" in ada.search("When do we deploy?")[0]


@pytest.mark.parametrize(
    "headers",
    [
        {"x-codex-turn-metadata": '{"request_kind": "compaction"}'},
        {"x-codex-turn-metadata": '{"request_kind": "turn", "thread_source": "system"}'},
        {"x-openai-subagent": "review"},
    ],
)
def test_codexs_own_requests_are_not_stored(ada, model, headers):
    assert text_of(respond(ada, "Remember that I am a summary.", CODEX | headers)) == "An answer."
    assert stored(ada) == []


def test_markup_from_any_other_client_is_the_users_own(ada, model):
    respond(ada, "<meeting_notes>We chose blue.</meeting_notes>")
    assert stored(ada)[0][0] == "<meeting_notes>We chose blue.</meeting_notes>"


def test_a_bound_key_keeps_to_its_workspace_under_both_prefixes(ada):
    ada.save("The spare key is with Nadia.")
    ada.save("The spare key is with Omar.", workspace="office")
    key = ada.ok("/api/v1/auth/keys", {"name": "Office", "workspace": "office"})["key"]
    ada.client = Client(headers={"Authorization": f"Bearer {key}"})
    for path in (PATH, f"/api{PATH}"):
        answer = text_of(ada.ok(path, {"input": "Who has the spare key?"}))
        assert "Omar" in answer and "Nadia" not in answer


def test_bad_input_is_refused_by_its_own_name(ada):
    call = {"type": "function_call", "call_id": "a", "name": "weather", "arguments": "{}"}
    for param, sent, fields in [
        ("input", None, {}),
        ("input", " ", {}),
        ("input", 7, {}),
        ("input[0]", ["Hi."], {}),
        ("input[0]", [{"type": "item_reference", "id": "msg_1"}], {}),
        ("input[0].role", [{"role": [], "content": "Hi."}], {}),
        ("input[0].content", [{"role": "user"}], {}),
        ("input[0].content[0].text", [message("user", 7)], {}),
        ("input[0].content[0].image_url", [{"role": "user", "content": [{"type": "input_image", "file_id": "f"}]}], {}),
        ("input[0].arguments", [call | {"arguments": {}}], {}),
        ("input[1].call_id", [call, {"type": "function_call_output", "call_id": "b", "output": ""}], {}),
        ("instructions", PERU, {"instructions": 7}),
        ("max_output_tokens", PERU, {"max_output_tokens": 0}),
        ("temperature", PERU, {"temperature": 9}),
        ("reasoning.effort", PERU, {"reasoning": {"effort": 7}}),
        ("text.format", PERU, {"text": {"format": {"type": "xml"}}}),
        ("text.format.schema", PERU, {"text": {"format": {"type": "json_schema"}}}),
        ("tools[0].name", PERU, {"tools": [{"type": "function", "function": {"name": "weather"}}]}),
        ("tool_choice", PERU, {"tools": [{"type": "web_search"}], "tool_choice": {"type": "web_search"}}),
        ("tool_choice", PERU, {"tools": [{"type": "web_search"}], "tool_choice": "required"}),
        ("tool_choice.name", PERU, {"tools": [WEATHER], "tool_choice": {"type": "function", "name": "other"}}),
        ("store", PERU, {"store": "no"}),
        ("background", PERU, {"background": True}),
        ("conversation", PERU, {"conversation": "conv_1"}),
        ("previous_response_id", PERU, {"previous_response_id": "resp_\0\ud83d"}),
    ]:
        error = refusal(ada, sent, **fields)
        assert (error["status"], error["param"]) == (400, param)
    assert stored(ada) == []
