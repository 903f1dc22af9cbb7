"""Conversations as the chat page lists, opens and renames them."""

from routing.models import Trace
from tests.chat.talking import commits, say, talk

pytestmark = commits


def titles(api, **query):
    return [each["title"] for each in api.get("/api/v1/chats", **query).json()["results"]]


def test_the_most_recently_active_comes_first(ada, bob):
    first = say(ada, "My bike is green.")
    say(ada, "I planted beans.", workspace="garden")
    assert titles(ada) == ["I planted beans.", "My bike is green."]
    say(ada, "thanks", first)
    assert titles(ada) == ["My bike is green.", "I planted beans."]
    assert (titles(ada, workspace="garden"), titles(bob)) == (["I planted beans."], [])


def test_search_covers_titles_and_all_messages_but_only_ones_own(ada, bob):
    last = talk(ada, "My bike is green.", "I planted beans.", "Where did I park the tractor?")
    say(ada, "I like quince.")
    ada.send("PATCH", f"/v1/conversations/{last['conversation_id']}", {"title": "Errands 100%"})
    for text in ("erran", "bik", "planting bean", "tractor", "%"):
        assert (titles(ada, q=text), titles(bob, q=text)) == (["Errands 100%"], []), text
    assert titles(ada, q="zebra\0") == []
    assert ada.get("/api/v1/chats", colour="red").status_code == 400


def test_a_reply_is_shown_with_its_level_and_sources(ada, bob):
    note = ada.save("The spare key is with Nadia.")
    reply = say(ada, "Who has my spare key?")
    path = f"/api/v1/chats/{reply['conversation_id']}"
    chat = ada.get(path).json()
    question, answer = chat["messages"]
    assert (question["turn"], chat["running"], chat["can_write"]) == (None, False, True)
    assert (answer["turn"]["level_used"], [each["id"] for each in answer["turn"]["memories"]]) == (2, [note["id"]])
    assert (bob.get(path).status_code, bob.get(path).json()) == (404, bob.get("/api/v1/chats/nonsense").json())


def test_renaming_is_cleaned_checked_and_the_owners_alone(ada, bob):
    path = f"/v1/conversations/{say(ada, 'My bike is green.')['conversation_id']}"
    assert ada.send("PATCH", path, {"title": "Bi\0kes"}).json()["title"] == "Bikes"
    assert bob.send("PATCH", path, {"title": "Mine"}).status_code == 404
    for body in ({}, {"title": ["x"]}, {"title": "x" * 501}, {"title": "x", "owner": "bob"}):
        assert ada.send("PATCH", path, body).status_code == 400
    assert titles(ada) == ["Bikes"]
    ada.send("PATCH", path, {"title": ""})
    assert titles(ada) == ["My bike is green."]


def test_a_memory_opens_among_the_messages_around_it(ada, bob):
    messages = [{"role": "user", "content": f"Line {number}."} for number in range(30)]
    conversation = ada.ok("/v1/conversations", {"messages": messages})
    middle = ada.get(f"/v1/conversations/{conversation['id']}").json()["messages"][15]
    path = f"/v1/memories/{middle['id']}/context"
    around = ada.get(path).text
    assert all(f"Line {number}." in around for number in (14, 15, 16)) and "Line 29." not in around
    assert bob.get(path).status_code == 404
    assert "Tea." in ada.get(f"/v1/memories/{ada.save('Tea.')['id']}/context").text


def test_a_bad_message_is_refused_and_opens_no_conversation(ada):
    wrong = [
        *({"message": each} for each in ("", " \n", "\0", None, ["hi"])),
        *({"message": "hi", name: {}} for name in ("conversation_id", "stream", "scenario", "workspace", "history")),
        {"message": "hi", "replace": "mem_1"},
        {"message": "hi", "private": True, "history": [None]},
    ]
    assert [body for body in wrong if ada.post("/api/v1/chat", body).status_code != 400] == []
    assert titles(ada) == []


def test_a_chat_that_opens_with_a_greeting_goes_by_what_was_said_next(ada):
    say(ada, "hello")
    reply = talk(ada, "hi", "My bike is green.", "I planted beans.")
    assert titles(ada) == ["My bike is green.", "hello"]
    assert ada.get(f"/api/v1/chats/{reply['conversation_id']}").json()["title"] == "My bike is green."


def test_a_recap_without_a_model_leaves_out_recollects_own_notices(ada):
    reply = talk(ada, "My bike is green.", "I planted beans.", "Summarize this conversation")
    assert reply["response"].splitlines()[2:] == ["- User: My bike is green.", "- User: I planted beans."]


def test_advice_that_the_page_fetches_by_itself_counts_as_no_request(ada):
    advice = ada.save("Before a trip: turn the boiler down.", type="procedure")
    found = ada.ok("/api/v1/advice", {"context": "I am leaving on a trip."})["memories"]
    assert ([each["id"] for each in found], Trace.objects.count()) == ([advice["id"]], 0)


def test_part_of_a_word_finds_the_chat_where_it_was_said(ada):
    said = ["Good morning to the garden.", "We are repotting the rhododendrons at Hollybank."]
    ada.ok("/v1/conversations", {"title": "Garden", "messages": [{"role": "user", "content": each} for each in said]})
    ada.save("A note about rhododendrons.")
    for text in ("rhodo", "DENDRON", "holly repot"):
        assert titles(ada, q=text) == ["Garden"], text
    assert titles(ada, q="rhodo zebr") == []
