"""Tools read and write according to who can see the request."""

import json

import pytest
from django.test import Client

from tests.access.edges import over_mcp
from tests.chat.talking import commits, listed, say, talk
from tests.chat.tooling import calling, events, plan_of
from tests.kos.answering import answering
from tests.kos.tools.calling import call, mcp_tool

pytestmark = commits
CANARY = "oncologist"


@pytest.fixture
def team(ada, bob):
    """Ada's shared workspace has the thread Beta. All that is private holds the canary."""
    thread = ada.ok("/v1/threads", {"title": "Beta", "workspace": "team"})
    ada.ok("/v1/workspaces/team/shares", {"user": "bob", "access": "write"})
    ada.ok("/v1/plans", {"items": [f"Call the {CANARY}", f"Pay the {CANARY}"]})
    ada.ok("/v1/kos/session", {"focus": f"Seeing the {CANARY}"})
    ada.ok("/v1/threads", {"title": f"Questions for the {CANARY}"})
    ada.ok("/v1/pages", {"title": f"March {CANARY}", "content": f"In March I saw the {CANARY}."})
    return f"/v1/threads/{thread['id']}/notes"


def test_a_shared_chat_gets_nothing_private_from_commands_errors_or_a_models_calls(ada, bob, team, model):
    for message in ("What's on my plan?", "Mark the beta as done", "What's my current focus?"):
        said = events(ada, message, workspace="team")
        assert CANARY not in json.dumps(said), message
        assert "other people can read the workspace “team”" in said[-1]["response"], message

    model.says(
        calling(
            ("daily_plan", {"action": "remove", "item": "the"}),
            ("session_state", {"action": "get"}),
            ("thread_management", {"action": "show", "title": "nothing like it"}),
            ("kb_read", {"title": "March"}),
            ("kb_write", {"title": "Links", "content": "[[March]]", "workspace": "default"}),
            ("memory_search", {"query": "March", "workspace": "default"}),
        ),
        "I could not.",
    )
    said = events(ada, "Search my notes on March, and tidy up my plan", workspace="team")
    assert sum(event.get("status") == "failed" for event in said if event["type"] == "tool") == 6
    assert CANARY not in json.dumps([said, model.requests, listed(bob)])

    adding = "Add buy milk to today's plan"
    first, again = (say(ada, adding, workspace="team")["response"] for _ in range(2))
    assert (first, len(plan_of(ada))) == (again, 3)  # or guests would learn what is on it
    assert CANARY in say(ada, "What's on my plan?")["response"]


def test_a_write_that_gains_readers_waits_for_a_yes(ada, bob, team, model):
    def notes():
        return [note["text"] for note in bob.get(team).json()["results"]]

    note = {"action": "update", "title": "Beta", "note": f"Saw the {CANARY}"}
    model.says(calling(("kb_search", {"query": "March"})), calling(("thread_management", note)), "Done.")
    asked = say(ada, "Search my notes on March, and log a summary on the Beta thread")
    assert (f"Saw the {CANARY}" in asked["response"], "shared workspace “team”" in asked["response"]) == (True, True)
    assert notes() == []
    model.says("Done.")
    say(ada, "yes", asked)
    assert notes() == [f"Saw the {CANARY}"]

    plain = "Log on the Beta thread that the copy is approved"
    talk(ada, plain, "no")
    assert len(notes()) == 1
    say(ada, plain, workspace="team")  # its readers are the chat's own
    assert len(notes()) == 2

    waiting = call(ada, "thread_management", **note)
    assert (waiting["status"], len(notes())) == ("waiting", 2)
    assert ada.ok(f"/v1/tools/calls/{waiting['id']}/confirm", None)["status"] == "done"
    assert call(ada, "thread_management", "team", **note)["status"] == "done"

    ada.ok("/v1/workspaces/default/shares", {"user": "bob"})
    for name, arguments in (("memory_save", {"content": "Tea."}), ("kb_write", {"title": "Tea", "content": "Hot."})):
        assert call(ada, name, **arguments)["status"] == "waiting"


def test_a_shared_chat_asks_before_it_shows_what_a_restricted_server_says(ada, team, model):
    tool = mcp_tool(only_reads=True, asks_first=False)
    tool.server.for_everyone = False
    tool.server.save()
    tool.server.users.add(ada.user)
    asked = call(ada, tool.name, "team", path="diary.txt")
    assert (asked["status"], "everyone who can read the workspace “team”" in asked["text"]) == ("waiting", True)


def test_a_web_search_with_words_from_memory_waits_for_a_yes(ada, model, settings):
    ada.save("I am allergic to quillfruit.")
    with answering(lambda asked: (200, {"results": []})) as searxng:
        settings.RECOLLECT_SEARXNG_URL = searxng.url
        message = "Search the web for restaurants in Lisbon"
        for private in (True, False):
            model.says(calling(("web_search", {"query": "Lisbon restaurants without quillfruit"})), "Sorry.")
            asked = say(ada, message, private=private)
            assert ("words from your memory" in asked["response"], searxng.asked) == (True, [])
        model.says(calling(("web_search", {"query": "best Lisbon restaurants"})), "Here.")
        say(ada, message)
        assert len(searxng.asked) == 1


def test_a_tool_request_in_a_private_chat_leaves_no_row_that_names_the_user(api_for, model, dump, caplog):
    ada = api_for("adalind", pk=7654321)
    ada.ok("/v1/plans", {"items": ["Buy milk"]})
    before = set(dump().splitlines())
    model.says(calling(("memory_search", {"query": "milk"}), ("memory_save", {"content": "Milk."})), "Nothing.")
    for message in ("What's on my plan?", "Add tea to today's plan", "Search my notes on milk, and save a summary"):
        assert any(step["type"] == "tool" for step in say(ada, message, private=True)["activity"])
    assert [row for row in set(dump().splitlines()) - before if "7654321" in row or "adalind" in row] == []
    assert "adalind" not in caplog.text


def test_over_mcp_only_the_logged_in_person_confirms(ada, bob):
    def ask(name, **arguments):
        result = over_mcp(ada.key, "tools/call", name=name, arguments=arguments)[2]["result"]
        assert result["structuredContent"]["url"] in result["content"][0]["text"]
        return result["structuredContent"]["url"].removeprefix("http://localhost")

    browser, other = Client(), Client()
    browser.force_login(ada.user)
    other.force_login(bob.user)
    ada.ok("/v1/plans", {"items": ["Feed <b>Rex</b>"]})
    link = ask("daily_plan", action="remove", item="Feed")
    assert "error" in over_mcp(ada.key, "tools/call", name="confirm", arguments={})[2]
    assert ada.post(f"/v1{link}/confirm").status_code == 409
    assert "/login" in ada.client.post(link, {"answer": "yes"})["Location"]
    assert other.post(link, {"answer": "yes"}).status_code == 404
    assert "This would remove “Feed &lt;b&gt;Rex&lt;/b&gt;”" in browser.get(link).text
    for answer in ("no", "yes"):
        assert "closed" in browser.post(link, {"answer": answer}, follow=True).text
    assert len(plan_of(ada)) == 1
    link = ask("daily_plan", action="remove", item="Feed")
    assert "Done." in browser.post(link, {"answer": "yes"}, follow=True).text
    assert plan_of(ada) == []

    ada.save("The locker word is plumtree.")
    assert "plumtree" in browser.get(ask("memory_forget", query="the locker word"), follow=True).text
    assert len(listed(ada)) == 1


def test_an_mcp_client_gets_a_secret_only_when_it_asks_and_cannot_store_the_placeholder(ada):
    def mcp(name, **arguments):
        return json.dumps(over_mcp(ada.key, "tools/call", name=name, arguments=arguments)[2]["result"])

    ada.ok("/v1/pages", {"title": "House", "content": "The boiler is in the attic. The wifi password is plum7Tree."})
    read = mcp("kb_read", title="House")
    assert ("attic" in read, "plum7Tree" in read, "[secret 1 withheld]" in read) == (True, False, True)
    assert "plum7Tree" in mcp("kb_search", query="What is the wifi password?")
    assert "placeholder" in mcp("kb_write", title="House", mode="append", content="It is [secret 1 withheld].")


def test_a_call_that_finds_nothing_to_forget_does_not_keep_the_subject(ada, dump):
    assert call(ada, "memory_forget", query=CANARY)["status"] == "failed"
    assert CANARY not in dump()
