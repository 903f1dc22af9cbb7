"""`previous_response_id`: whose it is, what it carries, and what forgetting does to it."""

import pytest
from django.db import transaction
from django.test import Client
from django.utils import timezone

from chat import stored_responses
from chat.models import StoredResponse
from memories.deletion import forgetting
from memories.models import Memory
from tests.chat.completing import stored
from tests.chat.responding import WEATHER, calling, events, message, refusal, respond, results, seen, text_of
from tests.chat.talking import commits, listed
from tests.scripted_model import streamed

pytestmark = commits
PERU, CHILE, CHECK = "What is the capital of Peru?", "What is the capital of Chile?", "Check the weather."
NOT_FOUND = "previous_response_not_found"


def test_it_carries_the_input_but_not_the_instructions_and_then_the_transcript_takes_over(ada, model):
    sent = [
        message("developer", "Use French."),
        message("user", "Hi."),
        message("assistant", "Salut."),
        message("user", PERU),
    ]
    first = events(ada, sent, instructions="Be rude.")[-1]["response"]
    second = respond(ada, CHILE, after=first)
    assert "Use French." in model.systems[-1] and "Be rude." not in model.systems[-1]
    assert [text for _, text in seen(model)] == ["Hi.", "Salut.", PERU, "An answer.", CHILE]

    stored_responses.delete_expired()
    assert StoredResponse.objects.update(created_at=timezone.now() - stored_responses.LIFETIME) == 2
    stored_responses.delete_expired()
    respond(ada, "What is the capital of Cuba?", after=second)
    assert [text for _, text in seen(model)][:-1] == [PERU, "An answer.", CHILE, "An answer."]
    assert [len(each) for each in stored(ada)] == [6]


def test_tool_results_continue_the_turn_for_several_steps_and_are_in_no_table(ada, model, dump):
    model.says(streamed(calling("weather", {"day": 1})), streamed(calling("weather", {"day": 2})), "Mild.")
    response = respond(ada, CHECK, tools=[WEATHER])
    for output in ("Quokka weather.", "Numbat weather."):
        response = respond(ada, results(response, output), after=response, tools=[WEATHER])
    assert [text for role, text in seen(model) if role == "tool"] == ["Quokka weather.", "Numbat weather."]
    assert (text_of(response), stored(ada)) == ("Mild.", [[CHECK, "Mild."]])
    assert "quokka" not in dump() and response["id"][-32:] not in dump()


def test_one_response_can_be_continued_in_several_ways_and_a_retry_stores_nothing_twice(ada, model):
    first = respond(ada, PERU)
    for text in ("I paid 12 euros for lunch.", "I paid 12 euros for lunch.", "I paid 14 euros for dinner."):
        respond(ada, text, after=first)
        assert [said for _, said in seen(model)] == [PERU, "An answer.", text]
    paid = ada.get("/v1/memories", q="paid").json()["results"]
    assert [each["superseded_by"] for each in paid] == [None, None]


def test_forgetting_is_confirmed_through_it_and_leaves_nothing_to_continue_with(ada, model):
    told = respond(ada, "My locker code is 4471.")
    asked = respond(ada, "Forget my locker code.", after=told, tools=[WEATHER])
    assert "4471" in str(listed(ada))
    done = respond(ada, "Yes", after=asked, tools=[WEATHER])
    assert done["recollect"]["forgotten"] and not StoredResponse.objects.exists()
    for earlier in (told, asked, done):
        respond(ada, PERU, after=earlier)
        assert "4471" not in str(model.requests[-1])


@pytest.mark.parametrize("method, body", [("DELETE", None), ("PATCH", {"content": "My locker is blue."})])
def test_forgetting_elsewhere_deletes_tool_results_too(ada, model, method, body):
    note = ada.save("My locker code is 4471.")
    model.says(streamed(calling("weather", {})))
    first = respond(ada, CHECK, tools=[WEATHER])
    second = respond(ada, results(first, "Code 4471."), after=first, tools=[WEATHER])
    assert ada.send(method, f"/v1/memories/{note['id']}", body).status_code < 300
    assert not StoredResponse.objects.exists()
    assert "forgotten" in refusal(ada, results(second, "Mild."), previous_response_id=second["id"])["message"]


def test_retention_deletes_only_the_context_of_chats_that_it_touches(ada, model):
    old, new = respond(ada, "My locker code is 4471."), respond(ada, CHECK, model="scripted")
    expired = Memory.objects.filter(content="My locker code is 4471.")
    with transaction.atomic():
        forgetting.apply_plan(by=None, plan=forgetting.make_plan([expired.get().pk], expired=True), marked=None)
    assert [bool(stored_responses.find(ada.user, each["id"]).stored_id) for each in (old, new)] == [False, True]


def test_forgotten_words_that_a_client_resends_are_not_kept(ada, model):
    first = respond(ada, "My locker code is 4471.")
    ada.send("DELETE", f"/v1/memories/{first['recollect']['question_id']}")
    second = respond(ada, [message("user", "My locker code is 4471."), *first["output"], message("user", PERU)])
    kept = stored_responses.find(ada.user, second["id"])
    assert kept.stored_id and "4471" not in str(kept.messages)


def test_only_its_user_can_continue_it_and_only_within_their_reach(ada, bob, model):
    first = respond(ada, PERU, {"X-Recollect-Workspace": "club"})
    ada.ok("/v1/workspaces/club/shares", {"user": "bob", "access": "write"})
    assert refusal(bob, CHILE, previous_response_id=first["id"])["code"] == NOT_FOUND
    assert refusal(ada, CHILE, {"X-Recollect-Workspace": "home"}, previous_response_id=first["id"])["code"] == NOT_FOUND
    assert respond(ada, CHILE, after=first)["recollect"]["conversation_id"] == first["recollect"]["conversation_id"]


def test_users_of_a_gateway_key_are_apart(api_for, model):
    gateway = api_for("owner", is_staff=True)
    key = gateway.ok("/api/v1/auth/keys", {"name": "App", "gateway": True})["key"]
    gateway.client = Client(headers={"Authorization": f"Bearer {key}"})
    first = respond(gateway, PERU, user="ann")
    assert refusal(gateway, PERU)["code"] == "missing_user"
    assert refusal(gateway, CHILE, user="ben", previous_response_id=first["id"])["code"] == NOT_FOUND
    respond(gateway, CHILE, {"X-Recollect-User": "ann"}, after=first)
    assert seen(model)[0] == ("user", PERU)


@pytest.mark.parametrize("fields, chats", [({"store": False}, 1), ({"model": "recollect-no-memory"}, 0)])
def test_a_response_that_is_not_stored_says_so_and_cannot_be_continued(ada, model, fields, chats):
    first = respond(ada, PERU, **fields)
    assert (first["store"], StoredResponse.objects.count(), len(stored(ada))) == (False, 0, chats)
    assert refusal(ada, CHILE, previous_response_id=first["id"])["code"] == NOT_FOUND
