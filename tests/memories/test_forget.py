"""`POST /v1/forget`, and what goes besides the memories."""

from datetime import timedelta

import pytest
from django.db.models import F

from accounts.models import Share, Workspace
from memories.deletion import leaks
from memories.models import Conversation, IndexSize, Offer
from routing.models import Trace
from tests.chat.talking import commits, listed, say, transcript

NOTES = ["The loan is 4,000 euros.", "I repay the loan in June.", "The boiler was serviced."]


def shown(api, **body):
    return sorted(memory["content"] for memory in api.ok("/v1/forget", body)["memories"])


def forget(api, **body):
    return api.ok("/v1/forget", {"token": api.ok("/v1/forget", body)["token"]})


def test_a_query_deletes_nothing_and_its_token_deletes_just_what_was_shown(ada, bob):
    for api in (ada, bob):
        api.save_all(NOTES)
    offer = ada.ok("/v1/forget", {"query": "what I said about the loan"})
    assert (offer["count"], len(listed(ada))) == (2, 3)
    ada.save("A new loan.")
    done = ada.ok("/v1/forget", {"token": offer["token"]})
    assert (done["deleted"], "Backups" in done["notice"]) == (2, True)
    assert (listed(ada), len(listed(bob))) == (["A new loan.", NOTES[2]], 3)


def test_the_lists_filters_choose_too(ada):
    ada.save("Old tea.", timestamp="2020-03-01T12:00:00Z")
    ada.save("Tea steps.", type="procedure")
    ada.save("Coffee.", workspace="work")
    assert shown(ada, date_from="2020-03-01", date_to="2020-03-01") == ["Old tea."]
    assert shown(ada, type="procedure") == shown(ada, q="steps tea") == ["Tea steps."]
    assert shown(ada, workspace="work") == ["Coffee."]
    assert shown(ada, query="steps or coffee") == ["Coffee.", "Tea steps."]
    assert len(shown(ada, everything=True)) == 3
    assert shown(ada, query="submarines") == shown(ada, workspace="unused") == []


def test_a_token_is_good_once_for_its_user_and_not_for_long(ada, bob):
    ada.save_all(NOTES)
    used, late = ({"token": ada.ok("/v1/forget", {"query": query})["token"]} for query in ("loan", "boiler"))
    assert [api.post("/v1/forget", used).status_code for api in (bob, ada, ada)] == [404, 200, 404]
    Offer.objects.update(created_at=F("created_at") - timedelta(minutes=31))
    assert (ada.post("/v1/forget", late).status_code, listed(ada)) == (404, NOTES[2:])


@pytest.mark.parametrize(
    "body",
    [
        {},
        [],
        {"query": " "},
        {"query": 1},
        {"everything": False},
        {"everything": "yes"},
        {"topic": "loan"},
        {"token": "a", "query": "loan"},
        {"date_from": "2026-02-02", "date_to": "2026-02-01"},
    ],
)
def test_a_request_that_names_nothing_clearly_is_a_400(ada, body):
    assert ada.post("/v1/forget", body).status_code == 400


def test_a_shared_workspace_is_reached_only_by_name_and_with_the_right_to_write(ada, bob):
    bob.save(NOTES[0])
    share = Share.objects.create(workspace=Workspace.objects.get(), user=ada.user, can_write=True)
    assert shown(ada, query="loan") == shown(ada, everything=True) == []
    offer = ada.ok("/v1/forget", {"workspace": "bob/default"})
    share.can_write = False
    share.save()
    for body in ({"workspace": "bob/default"}, {"token": offer["token"]}):
        assert ada.post("/v1/forget", body).status_code == 403
    assert (offer["count"], listed(bob)) == (1, NOTES[:1])


@pytest.mark.parametrize("is_large", [False, True])
def test_a_trace_that_gives_it_away_is_cleared_though_it_never_touched_it(ada, bob, dump, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(leaks, "_MANY", 0)
    ada.search("Plumtrées")
    ada.ask("How many memories do I have about plumtree?")
    ada.search("boiler")
    bob.search("locker")
    ada.save_all(["Locker word is plumtree", NOTES[2]])
    forget(ada, query="locker")
    assert "plumtr" not in dump()
    assert list(Trace.objects.order_by("pk").values_list("query", flat=True)) == ["", "", "boiler", "locker"]


@commits
def test_a_question_in_chat_that_found_nothing_but_gives_it_away_goes(ada, dump):
    say(ada, "How many memories do I have about plumtree?")
    other = say(ada, "How many memories do I have about tea?")
    ada.send("DELETE", f"/v1/memories/{ada.save('Locker word is plumtree')['id']}")
    assert "plumtre" not in dump()
    assert len(transcript(ada, other)) == 2


def test_a_deletion_of_several_batches_leaves_nothing(ada, dump, monkeypatch):
    monkeypatch.setattr(leaks, "_BATCH", 3)
    messages = [{"role": "user", "content": f"Plumtree number {n}."} for n in range(7)]
    ada.ok("/v1/conversations", {"title": "An orchard", "messages": messages})
    ada.save_all(["Plumtree notes."] * 3)
    assert forget(ada, everything=True)["deleted"] == 10
    assert "plumtre" not in dump() and not Conversation.objects.exists()
    assert list(IndexSize.objects.values_list("passages", "terms")) == [(0, 0)]
    assert ada.ok("/v1/conversations", {"messages": messages})["forgotten"] == 7
