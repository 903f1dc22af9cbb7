"""Saved requests, and `/name` in chat."""

import json

from accounts.keys import create_key
from memories.models import Conversation
from tests.chat.talking import commits, model, say, talk, transcript  # noqa: F401
from tests.kos.work.working import plan, planned, share, start

STEPS = "Add water the plants to today's plan and list my threads"


def saved(api):
    return {each["name"]: each["text"] for each in api.get("/v1/requests").json()["results"]}


def save(api, name, text):
    return api.ok("/v1/requests", {"name": name, "text": text})


def test_requests_are_saved_changed_and_deleted(ada):
    assert save(ada, "/Morning", STEPS)["name"] == "morning"
    for name, text in (("morning", "Again"), ("two words", "x"), ("etc/hosts", "x"), ("a", " "), ("a", "x" * 4001)):
        assert ada.post("/v1/requests", {"name": name, "text": text}).status_code == 400
    ada.send("PATCH", "/v1/requests/morning", {"name": "früh"})
    assert saved(ada) == {"früh": STEPS}
    assert [ada.send("DELETE", "/v1/requests/früh").status_code for _ in range(2)] == [204, 404]


@commits
def test_a_request_is_saved_in_words_and_run_by_its_name(ada, bob):
    start(ada, "Garden pond")
    say(ada, f"Save as /morning: {STEPS}")
    assert (saved(ada), planned(ada)) == ({"morning": STEPS}, [])
    reply = say(ada, "/Morning")
    assert "Garden pond" in reply["response"] and planned(ada) == ["water the plants"]
    for api, message in ((bob, "/morning"), (ada, "/evening"), (ada, "/morning/notes.txt")):
        assert transcript(api, say(api, message))[0] == message
    assert "/morning" in say(ada, "list my saved requests")["response"]

    asked = say(ada, "Change /morning to: show my plan")
    assert saved(ada) == {"morning": STEPS}
    say(ada, "yes", asked)
    assert saved(ada) == {"morning": "show my plan"}
    talk(ada, "delete the saved request morning", "yes")
    assert saved(ada) == {}


@commits
def test_a_saved_request_still_asks_before_it_removes_and_an_edit_undoes_the_saving(ada):
    first = talk(ada, "Clear today's plan", "save that as /wipe")
    say(ada, "save that as /reset", first, replace=first["question_id"])
    assert saved(ada) == {"reset": "Clear today's plan"}
    plan(ada, "gym")
    asked = say(ada, "/reset")
    assert planned(ada) == ["gym"]
    say(ada, "yes", asked)
    assert planned(ada) == []


@commits
def test_an_order_to_a_list_waits_until_it_is_run(ada):
    say(ada, "Save as /shop: Put oats on my shopping list. Add rye to my shopping list.")
    assert "rye" not in json.dumps(ada.get("/v1/profile").json()["lists"])
    assert "rye" in say(ada, "/shop")["response"]


@commits
def test_an_openai_client_runs_one_and_continues_the_chat(ada, model):  # noqa: F811
    save(ada, "poem", "Write a limerick about herons")
    messages = []
    for content in ([{"type": "text", "text": "/poem in French"}], "Now a shorter one"):
        model.says("Un héron.")
        messages.append({"role": "user", "content": content})
        reply = ada.ok("/v1/chat/completions", {"model": "recollect", "messages": messages})
        messages.append({"role": "assistant", "content": reply["choices"][0]["message"]["content"]})
        sent = json.dumps(model.requests[-1])
        assert "about herons\\nin French" in sent and "/poem" not in sent
    assert Conversation.objects.count() == 1


@commits
def test_it_reaches_neither_a_shared_chat_nor_a_bound_key(ada, bob, client):
    save(ada, "health", "List what my oncologist said")
    start(ada, "Beta", workspace="team")
    share(ada, "team", bob)
    refused = ada.post("/api/v1/chat", {"message": "/health", "workspace": "team"})
    assert refused.status_code == 400 and "Saved requests are private" in refused.text
    bound = {"Authorization": f"Bearer {create_key(user=ada.user, name='app', workspace='app')[1]}"}
    reply = client.post("/api/v1/chat", {"message": "/health"}, "application/json", headers=bound).json()
    assert transcript(ada, reply)[0] == "/health"


@commits
def test_forgetting_reaches_it_by_its_words_its_name_or_its_message(ada, dump):
    save(ada, "a", "Summarize my notes on the zither")
    save(ada, "zither", "Show my plan")
    kept = talk(ada, "Add tune the oboe to tomorrow's plan", "save that as /tune")
    preview = ada.ok("/v1/forget", {"query": "zither"})
    assert "/a" in json.dumps(preview)
    ada.ok("/v1/forget", {"token": preview["token"]})
    assert list(saved(ada)) == ["tune"] and "zither" not in dump()
    ada.send("DELETE", f"/v1/conversations/{kept['conversation_id']}")
    assert saved(ada) == {} and "oboe" not in dump()
