"""Regenerate, edit and a stale tab each make a version, and delete nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from tests.chat.completing import assistant, complete, text_of, user
from tests.chat.talking import commits, listed, say, talk, transcript
from tests.scripted_model import failure, streamed

pytestmark = commits
FRUIT, TREE, FISH = "Name a fruit.", "Name a tree.", "Name a fish."
ALLERGY, TORCH = "I am allergic to peanuts.", "Add to the Camping page: a torch"
NAMED = {"X-Recollect-Conversation": "7"}


def again(api, reply, message):
    return say(api, message, reply, replace=reply["question_id"])


def page(api, reply, **query):
    return api.get(f"/api/v1/chats/{reply['conversation_id']}", **query).json()


def shown(chat):
    return [(m["content"], m["versions"].index(m["position"]) + 1, len(m["versions"])) for m in chat["messages"]]


def current(api, **filters):
    return [
        each["content"] for each in api.get("/v1/memories", **filters).json()["results"] if not each["superseded_by"]
    ]


def test_each_version_is_kept_and_can_be_shown_and_continued(ada, model):
    model.says("Apple.", "Oak.", "Elm.", "Carp.", "Green.")
    second = talk(ada, FRUIT, TREE)
    regenerated = again(ada, second, TREE)
    assert (regenerated["question_id"], regenerated["is_version"]) == (second["question_id"], True)
    assert "Oak" not in str(model.requests[-1])
    assert shown(page(ada, second))[2:] == [(TREE, 1, 1), ("Elm.", 2, 2)]
    again(ada, second, FISH)
    assert "tree" not in str(model.requests[-1])
    assert shown(page(ada, second)) == [(FRUIT, 1, 1), ("Apple.", 1, 1), (FISH, 2, 2), ("Carp.", 1, 1)]
    assert current(ada) == ["Carp.", FISH, "Apple.", FRUIT]
    assert {TREE, "Oak.", "Elm."} < set(listed(ada))

    assert shown(page(ada, second, message=second["message_id"]))[2:] == [(TREE, 1, 2), ("Oak.", 1, 2)]
    assert transcript(ada, second)[-1] == "Carp."
    ada.send("PATCH", f"/api/v1/chats/{second['conversation_id']}", {"through": second["position"]})
    say(ada, "Name a colour.", second)
    assert transcript(ada, second) == [FRUIT, "Apple.", TREE, "Oak.", "Name a colour.", "Green."]
    assert [each["content"] for each in model.requests[-1]["messages"][1:]] == transcript(ada, second)[:-1]


@pytest.mark.parametrize("trouble", [failure(500), streamed("Pe", broken=True)])
def test_a_regenerate_that_fails_leaves_the_good_reply_in_place(ada, model, trouble):
    model.says("Apple.", trouble)
    first = say(ada, FRUIT)
    ada.post(
        "/api/v1/chat", {"message": FRUIT, "replace": first["question_id"], "conversation_id": first["conversation_id"]}
    )
    assert shown(page(ada, first)) == [(FRUIT, 1, 1), ("Apple.", 1, 2)]
    assert "Apple." in current(ada)


def test_an_edit_corrects_what_is_known_and_keeps_what_was_said_after_it(ada, model):
    first = say(ada, "My name is Anna.")
    say(ada, ALLERGY, first)
    edited = again(ada, first, "My name is Hanna.")
    say(ada, "Suggest a snack.")
    assert [word for word in ("Anna", "Hanna", "peanuts") if word in model.systems[-1]] == ["Hanna", "peanuts"]
    again(ada, first, "My name is Anna.")  # back on the first version, Regenerate
    say(ada, "Suggest a snack.")
    assert [word for word in ("Anna", "Hanna") if word in model.systems[-1]] == ["Anna"]
    assert ada.get(f"/v1/memories/{edited['question_id']}").json()["superseded_by"] == first["question_id"]


def test_an_edited_order_to_remember_replaces_its_note(ada):
    first = say(ada, "Remember that the shed key hangs on hook 4.")
    again(
        ada,
        again(ada, first, "Remember that the van key hangs on hook 4."),
        "Remember that the van key hangs on hook 4.",
    )
    assert current(ada) == ["the van key hangs on hook 4."]
    assert len(listed(ada)) == 2
    assert "van" in ada.search("key on the hook")[0]


def test_a_stale_tab_of_the_page_starts_a_branch(ada, model):
    first = say(ada, FRUIT)
    say(ada, ALLERGY, first)
    assert say(ada, TREE, first, after=first["position"])["is_version"]
    assert shown(page(ada, first))[2] == (TREE, 2, 2)
    assert "peanuts" in model.systems[-1]
    body = {"message": TREE, "conversation_id": first["conversation_id"], "after": 99}
    assert ada.post("/api/v1/chat", body).json()["error"]["param"] == "after"


@pytest.mark.parametrize("headers", [None, NAMED])
@pytest.mark.parametrize("stale", [TREE, "I am allergic to walnuts."])
def test_a_stale_tab_of_a_client_deletes_and_outdates_nothing(ada, model, headers, stale):
    start = [user(FRUIT), assistant(text_of(complete(ada, FRUIT, headers)))]
    told = [*start, user(ALLERGY), assistant(text_of(complete(ada, [*start, user(ALLERGY)], headers)))]
    complete(ada, [*told, user(FISH)], headers)
    reply = complete(ada, [*start, user(stale)], headers)["recollect"]
    assert shown(page(ada, reply))[2] == (stale, 2, 2)
    assert {ALLERGY, FISH, stale} < set(current(ada))
    say(ada, "Suggest a snack.")
    assert "peanuts" in model.systems[-1]


def camping(api):
    [found] = api.get("/v1/pages", title="Camping").json()["results"]
    return api.get(f"/v1/pages/{found['id']}").json()["content"]


def test_what_a_turn_did_is_done_once_and_an_edit_replaces_it(ada):
    ada.ok("/v1/pages", {"title": "Camping", "content": "A tent."})
    first = say(ada, TORCH)
    assert again(ada, first, TORCH)["notice"] is None
    assert camping(ada).count("torch") == 1
    assert again(ada, first, "Add to the Camping page: a lamp")["notice"]
    assert ("torch" in camping(ada), camping(ada).count("lamp")) == (False, 1)
    again(ada, first, TORCH)
    assert ("lamp" in camping(ada), camping(ada).count("torch")) == (False, 1)


def test_a_client_that_sends_a_command_several_times_at_once_has_it_done_once(ada):
    def send(message):
        try:
            return complete(ada, message)
        finally:
            connection.close()

    ada.ok("/v1/pages", {"title": "Camping", "content": "A tent."})
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, [TORCH] * 3))
    assert camping(ada).count("torch") == 1


def test_the_later_turns_of_a_branch_are_reached_when_its_first_is_forgotten(ada, model):
    model.says("Apple.", "Oak.", "Carp.")
    first = say(ada, FRUIT)
    say(ada, TREE, first)
    say(ada, FISH, first, after=first["position"])
    only = page(ada, first)["messages"][2]["id"]
    ada.send("DELETE", f"/v1/memories/{only}")
    assert shown(page(ada, first))[2:] == [(TREE, 1, 1), ("Oak.", 1, 1)]


def test_a_reply_cut_at_the_length_limit_says_so(ada, model):
    model.says(streamed("Apples and", finish="length"))
    reply = say(ada, FRUIT)
    assert "length limit" in reply["notice"] == page(ada, reply)["messages"][1]["turn"]["notice"]


def test_a_reader_can_look_at_versions_but_not_choose_one(ada, bob, model):
    first = say(ada, FRUIT, workspace="team")
    again(ada, first, TREE)
    ada.ok("/v1/workspaces/team/shares", {"user": "bob"})
    assert (page(ada, first)["readers"], page(bob, first)["readers"]) == (["bob"], ["ada"])
    assert shown(page(bob, first, through=0))[0] == (FRUIT, 1, 2)
    assert bob.send("PATCH", f"/api/v1/chats/{first['conversation_id']}", {"through": 0}).status_code == 403
