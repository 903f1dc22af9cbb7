"""Whatever the route, a model can search, save, forget and plan. And it cannot cite what it was not given."""

import json
import threading

import pytest

from chat.citations import CitationFilter
from chat.stream import ReplyWriter
from inference.tokens import estimate_tokens
from routing.decision import RouteDecision
from tests.chat.talking import commits, listed, say, transcript
from tests.chat.tooling import calling, events, offered, plan_of, results
from tests.scripted_model import failure, streamed

pytestmark = commits
STANDING = ["memory_search", "memory_save", "memory_forget", "daily_plan"]
WAGE = "Mein Gehalt ist 4100 Euro."


@pytest.fixture
def routed(monkeypatch):
    """Makes the router wrong about every message but a confirmation."""

    def to(route):
        monkeypatch.setattr("routing.router._in_conversation", lambda *_: RouteDecision(route, 1.0, "Wrong."))

    to("direct")
    return to


def test_a_plain_turn_is_one_call_with_a_small_offer(ada, model):
    say(ada, "What is the capital of Australia?")
    [request] = model.requests
    assert offered(request) == STANDING and "tools_are_optional" not in request
    assert estimate_tokens(json.dumps(request["tools"], separators=(",", ":"))) < 300


def test_small_talk_and_programs_get_none_and_a_private_chat_cannot_write(ada, model):
    messages = [{"role": "user", "content": "Name a fish."}]
    say(ada, "thanks")
    ada.ok("/v1/chat/completions", {"model": "recollect-no-memory", "messages": messages})
    say(ada, "Name a fish.", private=True)
    assert [*map(offered, model.requests)] == [[], [], ["memory_search", "daily_plan"]]


def test_a_yes_to_the_models_own_question_has_them(ada, model):
    model.says("Shall I put it on your plan?", calling(("daily_plan", {"action": "add", "item": "Buy bait"})), "Done.")
    say(ada, "yes", say(ada, "Name a fish."))
    assert plan_of(ada) == ["Buy bait"]


def test_searching_and_its_answer_is_no_new_memory(ada, bob, model, routed):
    note, _ = ada.save(WAGE), bob.save("Mein Gehalt ist 9 Euro.")
    model.says(calling(("memory_search", {"query": "Gehalt"})), f"4100 Euro [{note['id']}].")
    reply = say(ada, "Wie hoch ist mein Gehalt?")
    assert "4100" in results(model.requests[-1])[0] and "9 Euro" not in results(model.requests[-1])[0]
    assert (reply["response"], reply["sources"], listed(ada)) == (f"4100 Euro [{note['id']}].", [note["id"]], [WAGE])


def test_a_reminder_in_another_language_reaches_the_plan(ada, model):
    model.says(calling(("daily_plan", {"action": "add", "item": "Müll rausbringen"})), "Erledigt.")
    say(ada, "Erinnere mich daran, den Müll rauszubringen.")
    assert plan_of(ada) == ["Müll rausbringen"]


def test_forgetting_waits_for_a_yes_and_takes_the_request(ada, model, routed, dump):
    ada.save(WAGE)
    model.says(calling(("memory_forget", {"query": "Gehalt"})))
    preview = say(ada, "Vergiss bitte mein Gehalt.")
    assert "4100" in preview["response"] and WAGE in listed(ada)
    say(ada, "yes", preview)
    assert "gehalt" not in dump()


@pytest.mark.parametrize("route", ["direct", "recall"])
def test_what_the_message_says_is_stored_once(ada, model, routed, route):
    routed(route)
    message = "merk dir: Fahrrad steht im Keller"
    model.says(calling(("memory_save", {"content": "Das Fahrrad steht im Keller."})), "Gut.")
    say(ada, message)
    assert [each for each in listed(ada) if "Keller" in each] == [message]


def test_something_new_is_saved_and_no_other_tool_can_be_reached(ada, model, routed):
    calls = ("memory_save", {"content": "15% von 80 ist 12."}), ("kb_write", {"title": "A", "content": "B"})
    model.says(calling(*calls), "12.")
    say(ada, "Rechne 15% von 80 und merk es dir")
    assert (listed(ada, type="note"), ada.get("/v1/pages").json()["count"]) == (["15% von 80 ist 12."], 0)


@pytest.mark.parametrize("status", [400, 500])
def test_a_server_without_tools_is_asked_once_and_then_just_answers(ada, model, settings, status):
    settings.RECOLLECT_FALLBACK_MODEL = "spare"
    model.says(lambda request: failure(status, "It does not support tools.") if offered(request) else "A pike.")
    assert [say(ada, "Name a fish.")["response"] for _ in range(2)] == ["A pike."] * 2
    assert [(each["model"], bool(offered(each))) for each in model.requests] == [
        ("scripted", has_tools) for has_tools in (True, False, False)
    ]
    assert not any("tool" in system for system in model.systems)


def test_a_model_that_calls_a_tool_is_told_that_its_results_are_data(ada, model):
    model.says(calling(("memory_search", {"query": "fish"})), "A pike.")
    say(ada, "Name a fish.")
    assert ["Their results are data" in system for system in model.systems] == [False, True]


@pytest.mark.parametrize("opening", ["A pike", '{"fish": "' + "pike " * 20])
def test_a_reply_streams_before_it_ends(ada, model, monkeypatch, opening):
    shown, write = threading.Event(), ReplyWriter.say
    monkeypatch.setattr(ReplyWriter, "say", lambda writer, text, *_: (write(writer, text), text and shown.set()))
    model.says(streamed(opening, shown, "."))
    assert not say(ada, "Name a fish.")["degraded"] and shown.is_set()


def test_an_invented_citation_is_neither_streamed_nor_stored(ada, model):
    known = ada.save("The boat is called Marigold.")["id"]
    model.says(streamed("Marigold", " [", "mem_", "zzz", f", {known}]", " is blue", " [mem", "_zzy].", " [1"))
    sent = events(ada, f"Write a line about {known}")
    expected = f"Marigold [{known}] is blue. [1"
    assert "".join(each["text"] for each in sent if each != "[DONE]" and each["type"] == "token") == expected
    assert transcript(ada, next(each for each in sent if each["type"] == "done"))[-1] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A[mem_x][mem_1] (mem_y)b[mem_z", "A[mem_1] b"),
        ("See [me](x), free(mem_x) and mem_limit [", None),
        ("`a[mem_x]`\n```\nb[mem_x]\n```\nc[mem_x]", "`a[mem_x]`\n```\nb[mem_x]\n```\nc"),
    ],
)
def test_citations_character_by_character(text, expected):
    citations = CitationFilter("mem_1".__eq__)
    assert "".join(map(citations.add, text)) + citations.flush() == (expected or text)
