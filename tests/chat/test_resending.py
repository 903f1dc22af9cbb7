"""Clients that keep the conversation themselves, and send it again with every message."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.chat.completing import assistant, complete, stored, text_of, user
from tests.chat.talking import commits, listed

pytestmark = commits
A, B, C, D, E = (f"Write a line about {each}." for each in ("rivers", "granite", "owls", "trams", "plums"))
WEBUI = {"X-OpenWebUI-Chat-Id": "7f3a"}
SECRET = "The locker word is plumtree."


class Chat:
    def __init__(self, api, headers=None, *, opening=(), sends=lambda messages: messages):
        self.api, self.headers, self.sends, self.messages = api, headers, sends, list(opening)

    def say(self, *texts, **fields):
        for text in texts:
            self.last = complete(self.api, self.sends([*self.messages, user(text)]), self.headers, **fields)
            self.messages += [user(text), assistant(text_of(self.last))]
        return self

    def edit(self, turns_back, text=None):
        """Without a text, it regenerates."""
        original = self.messages[-2 * turns_back]["content"]
        del self.messages[-2 * turns_back :]
        return self.say(text or original)

    @property
    def texts(self):
        return [message["content"] for message in self.messages]


@pytest.fixture(autouse=True)
def numbered_replies(model):
    numbers = itertools.count(1)
    model.says(lambda _: f"Reply {next(numbers)}.")


def asked(api):
    return sorted([text for text in texts if not text.startswith(("Reply", "Hello!"))] for texts in stored(api))


@pytest.mark.parametrize("headers", [None, WEBUI])
def test_a_history_is_stored_once_and_regenerating_and_editing_make_versions(ada, headers):
    chat = Chat(ada, headers).say(A).edit(1).say(B, C)
    assert stored(ada) == [chat.texts]
    for turns_back, text in [(1, None), (1, D), (2, E)]:
        chat.edit(turns_back, text)
        assert stored(ada) == [chat.texts]
    assert listed(ada, q="granite") == [B]


def test_going_back_to_an_earlier_branch_continues_it(ada):
    chat = Chat(ada).say(A, B)
    branch = list(chat.messages)
    chat.edit(1, C).messages = branch
    chat.say(D)
    assert (stored(ada), listed(ada, q="granite")) == ([chat.texts], [B])


@pytest.mark.parametrize("replies", ["same", "different"])
@pytest.mark.parametrize("order", ["1212", "1122", "1221", "112323"])
def test_chats_that_open_with_hi_never_destroy_each_other(ada, model, replies, order):
    if replies == "same":
        model.says("Hello!")
    chats, own = {name: Chat(ada) for name in sorted(set(order))}, {"1": A, "2": B, "3": C}
    for name in order:
        chats[name].say(own[name] if chats[name].messages else "hi")
    for chat in chats.values():
        chat.say(D)
    assert asked(ada) == sorted(["hi", own[name], D] for name in chats)


def test_the_message_after_a_lone_hi_can_be_edited(ada):
    chat = Chat(ada).say("hi", A).edit(1, B)
    assert stored(ada) == [chat.texts]


def test_an_edit_that_fits_two_chats_changes_neither(ada, model):
    model.says("Hello!")
    first, _ = Chat(ada).say("hi", A), Chat(ada).say("hi", B)
    first.edit(1, C)
    assert asked(ada) == sorted([["hi", A], ["hi", B], ["hi", C]])


@pytest.mark.parametrize("replies", ["same", "different"])
def test_chats_with_the_same_first_question_stay_apart(ada, model, replies):
    if replies == "same":
        model.says("Reply.")
    first, second = Chat(ada).say(A), Chat(ada).say(A)
    first.say(B), second.say(C), first.say(D), second.say(E)
    assert asked(ada) == sorted([[A, B, D], [A, C, E]])


def test_chats_that_open_with_the_clients_own_greeting_stay_apart(ada):
    first, second = (Chat(ada, opening=[assistant("How can I help?")]) for _ in range(2))
    first.say(A, B), second.say(C).edit(1).say(D), first.edit(1, E)
    assert stored(ada) == [first.texts[1:], second.texts[1:]]


def test_an_old_chat_is_found_though_many_since_ended_as_it_did(ada):
    old = Chat(ada).say(A, "thanks")
    for number in range(9):
        complete(ada, [user(f"Name {number} fish."), assistant("Cod."), user("thanks")])
    old.say(B)
    assert (stored(ada)[0], len(stored(ada))) == (old.texts, 10)


@pytest.mark.parametrize(
    "sends",
    [
        pytest.param(lambda messages: messages[-3:], id="one turn"),
        pytest.param(lambda messages: messages[-4:], id="from a reply"),
        pytest.param(lambda messages: messages[:2] + messages[2:][-3:], id="without the middle"),
        pytest.param(lambda m: [user("So far: poems."), *m[-3:]] if len(m) > 5 else m, id="with a summary"),
        pytest.param(
            lambda messages: [assistant(f"<p>{m['content']}</p>") if n % 2 else m for n, m in enumerate(messages)],
            id="altered replies",
        ),
    ],
)
def test_a_client_that_trims_or_alters_its_history_has_one_conversation(ada, sends):
    chat = Chat(ada, sends=sends).say(A, B, C, D).edit(1).edit(1, E)
    assert stored(ada) == [chat.texts]


def test_a_client_that_sends_only_the_last_reply_has_one_conversation(ada):
    chat = Chat(ada, sends=lambda messages: messages[-2:]).say(A, B, C).edit(1)
    assert stored(ada) == [chat.texts]


@pytest.mark.parametrize("headers", [None, WEBUI])
def test_only_the_turns_addressed_to_recollect_are_stored(ada, model, dump, headers):
    chat = Chat(ada, headers, opening=[user("My bike is green."), assistant("Nice.")])
    chat.say(SECRET, model="recollect-no-memory").say(A, B)
    assert stored(ada) == [chat.texts[4:]]
    assert model.requests[-1]["messages"][1:] == chat.messages[:-1]
    assert "plumtree" not in dump()


def test_turns_had_without_memory_stay_unstored_but_an_unanswered_message_is_kept(ada):
    chat = Chat(ada).say(A).say(SECRET, model="recollect-no-memory")
    chat.messages.append(user(B))
    chat.say(C, D)
    assert asked(ada) == [[A, B, C, D]]


def test_identical_requests_at_once_are_all_answered_and_stored_once(ada):
    def send(messages):
        try:
            return text_of(complete(ada, messages))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(send, [[user(A)]] * 4))
        [[_, kept]] = stored(ada)
        more = list(pool.map(send, [[user(A), assistant(kept), user(B)]] * 4))
    [[*start, last]] = stored(ada)
    assert (start, kept in replies, last in more) == ([A, kept, B], True, True)


def test_chat_ids_keep_identical_chats_apart_and_are_each_users_own(ada, bob):
    for api, name in [(ada, "a"), (ada, "b"), (bob, "a")]:
        Chat(api, {"X-OpenWebUI-Chat-Id": name}).say(A)
    assert (asked(ada), asked(bob)) == ([[A], [A]], [[A]])


def test_in_open_webui_editing_the_first_message_starts_a_branch(ada):
    chat = Chat(ada, WEBUI).say(A, B, C).edit(3, D).say(E)
    assert stored(ada) == [chat.texts]


def test_a_plug_ins_request_with_the_chats_id_destroys_nothing(ada):
    chat = Chat(ada, WEBUI).say(A, B)
    complete(ada, "List the facts in this exchange as JSON, with no other text.", WEBUI)
    assert stored(ada)[0][:4] == chat.texts
    chat.say(C)
    assert stored(ada) == [chat.texts]


def test_a_client_that_sends_only_its_newest_message_is_given_the_rest(ada, model):
    chat = Chat(ada, {"X-Recollect-Conversation": "7"}, sends=lambda messages: messages[-1:]).say(A, B, B, A)
    assert stored(ada) == [chat.texts]
    assert model.requests[-1]["messages"][1:] == chat.messages[:-1]


@pytest.mark.parametrize("name", ["local", "local:x1", "temporary:x1"])
def test_a_temporary_chat_reads_memory_and_stores_nothing(ada, model, name):
    ada.save("My dog is called Biscuit.", anchor=True)
    Chat(ada, {"X-OpenWebUI-Chat-Id": name}).say(A, B)
    assert (stored(ada), "Biscuit" in model.systems[-1]) == ([], True)


def test_a_client_that_cannot_mark_a_chat_as_temporary_is_pointed_out(ada):
    ada.client.force_login(ada.user)
    for headers, is_unmarked in ((WEBUI, False), (None, True)):
        chat = Chat(ada, headers).say(A).last["recollect"]["conversation_id"]
        assert ada.get(f"/api/v1/chats/{chat}").json()["has_no_chat_id"] == is_unmarked
        assert ("sends no chat id" in ada.get("/settings").text) == is_unmarked


@pytest.mark.parametrize("headers", [None, WEBUI])
@pytest.mark.parametrize("what", ["message", "conversation"])
def test_what_was_forgotten_is_neither_stored_again_nor_shown_to_the_model(ada, model, dump, headers, what):
    model.says("Fine.", "Plumtree it is.", "Done.")
    chat = Chat(ada, headers).say(A, SECRET)
    ids = chat.last["recollect"]
    path = f"/v1/memories/{ids['question_id']}" if what == "message" else f"/v1/conversations/{ids['conversation_id']}"
    assert ada.send("DELETE", path).status_code == 204
    chat.edit(1)
    assert "plumtree" not in dump()
    chat.say(B, C)
    assert "plumtree" not in (dump() + json.dumps(model.requests[3:])).lower()
    assert [texts[-4:] for texts in stored(ada)] == [[B, "Done.", C, "Done."]]


def test_a_deleted_conversation_does_not_come_back_from_a_client_that_trims(ada, dump):
    chat = Chat(ada, sends=lambda messages: messages[-3:]).say(A, SECRET)
    ada.send("DELETE", f"/v1/conversations/{chat.last['recollect']['conversation_id']}")
    chat.say(B)
    assert "plumtree" not in dump()


def test_forgetting_in_the_chat_itself_hides_the_request_and_the_list_too(ada, model, dump):
    Chat(ada).say(SECRET, "Forget what I said about the locker word.", "yes", A)
    assert "plumtree" not in (dump() + json.dumps(model.requests[-1])).lower()


def test_a_forgotten_reply_is_hidden_even_if_the_client_has_altered_it(ada, model):
    chat = Chat(ada).say(A, B)
    ada.send("DELETE", f"/v1/memories/{chat.last['recollect']['message_id']}")
    chat.messages[-1] = assistant("**Reply 2.**")
    chat.say(C)
    assert "Reply 2" not in json.dumps(model.requests[-1])


def test_what_was_forgotten_can_be_told_again(ada, model):
    chat = Chat(ada).say(A, SECRET)
    ada.send("DELETE", f"/v1/memories/{chat.last['recollect']['question_id']}")
    chat.say(SECRET)
    assert listed(ada, q="plumtree") == [SECRET]
    chat.edit(1).say(B)
    assert (stored(ada)[0][-4:], SECRET in str(model.requests[-1]["messages"][1:])) == (chat.texts[-4:], True)


_STEPS = st.tuples(st.integers(0, 2), st.sampled_from(["say", "say", "thank", "regenerate", "edit", "edit earlier"]))
_users = itertools.count()


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(_STEPS, min_size=6, max_size=12), named=st.booleans(), window=st.sampled_from([5, 6, 99]))
@pytest.mark.slow
def test_whatever_three_chats_do_the_store_holds_what_their_clients_hold(api_for, steps, named, window):
    api, texts = api_for(f"user{next(_users)}"), (f"Write {number} lines about rivers." for number in itertools.count())
    chats = [Chat(api, {"X-OpenWebUI-Chat-Id": n} if named else None, sends=lambda m: m[-window:]) for n in "abc"]
    for number, step in steps:
        chat = chats[number]
        turns = len(chat.messages) // 2
        if turns and step == "thank":
            chat.say("thanks")
        elif turns and step == "regenerate":
            chat.edit(1)
        elif turns > (back := {"edit": 1, "edit earlier": 2}.get(step, turns)):
            chat.edit(back, next(texts))
        else:
            chat.say(next(texts))
    assert sorted(stored(api)) == sorted(chat.texts for chat in chats if chat.messages)
