from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from memories.models import Conversation, IndexSize, Memory, Passage, Posting
from memories.services import Draft, add_memories

PATH = "/v1/conversations"
TALK = ["hi", "Hello.", "ok", "Anything else?", "ok", "Goodbye."]


def turns(contents, marked=None):
    marks = {"external_id": "m{}", "timestamp": "2025-01-01T10:0{}:00Z"}
    return [
        {"role": ("user", "assistant")[place % 2], "content": content}
        | ({marked: marks[marked].format(place)} if marked else {})
        for place, content in enumerate(contents)
    ]


def send(api, messages, **fields):
    return api.ok(PATH, {"messages": messages, **fields})


def said(conversation):
    return [message["content"] for message in conversation["messages"]]


def test_a_conversation_is_stored_in_order_and_is_searchable_at_once(ada):
    messages = turns(["My bike is green.", "A fine colour."], "timestamp")
    messages[0] |= {"speaker": "Ada", "external_id": "m0"}
    saved = send(ada, messages, title="Bikes", external_id="c1", workspace="home")
    read = ada.get(f"{PATH}/{saved['id']}").json()
    assert saved == read | {"added": 2, "forgotten": 0, "skipped": 0}
    assert (read["title"], read["external_id"], read["workspace"]) == ("Bikes", "c1", "home")
    assert [read["created_at"], read["updated_at"]] == [message["timestamp"] for message in messages]
    for sent, stored in zip(messages, read["messages"], strict=True):
        assert stored.items() >= (sent | {"type": "message", "conversation": saved["id"]}).items()
    assert ada.search("bike")[0] == "My bike is green."


@pytest.mark.parametrize("external_id", [None, "c1"])
@pytest.mark.parametrize("marked", [None, "external_id", "timestamp"])
def test_sending_it_again_adds_only_the_new_messages(ada, marked, external_id):
    sends = [send(ada, turns(TALK, marked)[:length], external_id=external_id) for length in (3, 3, 6, 2, 6)]
    assert [saved["added"] for saved in sends] == [3, 0, 3, 0, 0]
    assert said(sends[-1]) == TALK
    assert Conversation.objects.count() == 1


@pytest.mark.parametrize("marked", [None, "external_id", "timestamp"])
@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([(0, 2), (2, 4), (4, 6)], id="turn by turn"),
        pytest.param([(n, n + 1) for n in range(6)], id="one by one"),
        pytest.param([(0, 2), (2, 4), (2, 4), (4, 6), (4, 6)], id="with retries"),
        pytest.param([(0, 3), (1, 5), (3, 6)], id="as a sliding window"),
    ],
)
def test_it_may_be_sent_in_parts(ada, marked, parts):
    for start, end in parts:
        saved = send(ada, turns(TALK, marked)[start:end], external_id="c1")
    assert said(saved) == TALK


def test_a_part_that_opens_as_the_conversation_did_is_new(ada):
    talk = ["continue", "Chapter one.", "Shorter.", "Chapter two.", "continue", "Chapter three."]
    for start in (0, 2, 4, 4):
        saved = send(ada, turns(talk)[start : start + 2], external_id="c1")
    assert said(saved) == talk


def test_a_resend_with_a_regenerated_reply_adds_only_that(ada):
    send(ada, turns(TALK), external_id="c1")
    assert said(send(ada, turns([*TALK[:5], "Farewell."]), external_id="c1")) == [*TALK, "Farewell."]


def test_a_resend_with_an_early_message_changed_adds_only_that(ada):
    send(ada, turns(TALK), external_id="c1")
    assert send(ada, turns(["hi", "Good day.", *TALK[2:]]), external_id="c1")["added"] == 1


def test_a_resend_after_a_deletion_repeats_none_of_the_others(ada):
    first = send(ada, turns(TALK), external_id="c1")["messages"][0]
    ada.send("DELETE", f"/v1/memories/{first['id']}")
    assert said(send(ada, turns(TALK), external_id="c1"))[:6] in (TALK[1:], [*TALK[1:], "hi"])


def test_two_conversations_that_only_open_alike_stay_apart(ada):
    assert send(ada, turns(["hi", "Hello."]))["id"] != send(ada, turns(["hi", "Good day."]))["id"]


def test_an_external_id_is_private_to_its_user(ada, bob):
    send(ada, turns(TALK), external_id="c1")
    assert said(send(bob, turns(["Mine."]), external_id="c1")) == ["Mine."]


def test_a_resend_keeps_the_workspace_and_the_title_unless_it_gives_one(ada):
    send(ada, turns(TALK[:2]), external_id="c1", title="Old", workspace="home")
    again = send(ada, turns(TALK), external_id="c1")
    assert (again["title"], again["workspace"], again["added"]) == ("Old", "home", 4)
    assert send(ada, turns(TALK), external_id="c1", title="New")["title"] == "New"


def test_instructions_and_empty_messages_are_not_stored(ada):
    unsaid = [("system", "Be brief."), ("developer", "Be kind."), ("assistant", " ")]
    messages = [{"role": role, "content": content} for role, content in unsaid] + turns(["hi"])
    saved = send(ada, messages)
    assert (said(saved), saved["skipped"]) == (["hi"], 3)
    assert Memory.objects.count() == 1


def test_the_list_puts_the_most_recently_active_first_and_filters(ada):
    old = send(ada, turns(TALK, "timestamp"), external_id="old", workspace="home")
    new = send(ada, turns(["Tea?"]))

    def listed(**filters):
        return [(row["id"], row["message_count"]) for row in ada.get(PATH, **filters).json()["results"]]

    assert listed() == [(new["id"], 1), (old["id"], 6)]
    assert listed(workspace="home") == listed(external_id="old") == [(old["id"], 6)]
    assert ada.get(PATH, colour="red").status_code == 400


def test_deleting_it_removes_its_messages_and_all_that_was_derived(ada):
    saved = send(ada, turns(TALK))
    add_memories(user=ada.user, drafts=[Draft("A greeting.", type="summary", sources=tuple(Memory.objects.all()))])
    assert ada.send("DELETE", f"{PATH}/{saved['id']}").status_code == 204
    assert [model.objects.count() for model in (Conversation, Memory, Passage, Posting)] == [0, 0, 0, 0]
    assert IndexSize.objects.values_list("passages", "terms").get() == (0, 0)
    assert ada.get(f"{PATH}/{saved['id']}").status_code == 404


@pytest.mark.django_db(transaction=True)
def test_sending_it_several_times_at_once_stores_it_once(ada):
    def added(_):
        try:
            return send(ada, turns(TALK), external_id="c1", workspace="new")["added"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(added, range(4))) == [0, 0, 0, 6]
    assert Memory.objects.count() == IndexSize.objects.get().passages == 6
