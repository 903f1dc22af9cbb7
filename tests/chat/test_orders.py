"""Remembering and forgetting on the user's word."""

import pytest

from chat import summaries
from kos.tools.models import Tool
from routing import router
from tests.chat.talking import commits, listed, say, talk, transcript

pytestmark = commits


def test_remember_saves_one_note_without_a_model(ada, model):
    reply = say(ada, "Remember that the spare key is with Nadia.")
    assert (reply["route"], model.requests) == ("remember", [])
    assert listed(ada) == listed(ada, type="note") == [reply["memories"][0]["content"]]
    assert say(ada, "Who has the spare key?")["sources"] == reply["sources"]


@pytest.mark.parametrize(
    ("order", "fact"),
    [
        ("just so you know for next time, I swim on Tuesdays", "I swim on Tuesdays"),
        ("The kayak is in shed 4. Can you hang on to that for me?", "The kayak is in shed 4."),
    ],
)
def test_a_loosely_worded_order_saves_only_the_fact(ada, order, fact):
    assert say(ada, order)["route"] == "remember"
    assert listed(ada, type="note") == [fact]


@pytest.mark.parametrize(
    "order",
    [
        "I'd like everything about the loan erased",
        "I shouldn't have told you about the loan, so please wipe it from your memory",
        "pls delte the stuff abt my loan",
    ],
)
def test_a_loosely_worded_order_forgets_only_its_subject(ada, order):
    ada.save_all(["The loan is 4,000 euros.", "I repay the loan in June.", "The boiler was serviced."])
    offer = say(ada, order)
    assert (offer["route"], len(listed(ada, type="note"))) == ("forget", 3)
    say(ada, "yes", offer)
    assert listed(ada) == ["The boiler was serviced."]


def test_regenerating_an_old_order_saves_nothing_again(ada):
    first = say(ada, "Remember that the gate code is 1111")
    say(ada, "Remember that the gate code is 2222", first)
    again = say(ada, "Remember that the gate code is 1111", first, replace=first["question_id"])
    assert (again["sources"], len(listed(ada, type="note"))) == (first["sources"], 2)


def test_remember_that_saves_the_last_reply(ada, model):
    model.says("Steep it for four minutes.")
    talk(ada, "How long should oolong steep?", "Remember that.")
    assert listed(ada, type="note") == ["Steep it for four minutes."]


def test_a_turn_reads_its_message_for_commands_once(ada, monkeypatch):
    read, real = [], router.read_commands
    monkeypatch.setattr(router, "read_commands", lambda message, now: read.append(message) or real(message, now))
    assert say(ada, "Add the dentist to today's plan.")["route"] == "tool"
    assert read == ["Add the dentist to today's plan."]


def test_forget_shows_what_would_go_and_waits_for_a_yes(ada, bob):
    for api in (ada, bob):
        api.save_all(["The loan is 4,000 euros.", "I repay the loan in June.", "The boiler was serviced."])
    offer = say(ada, "Forget what I said about the loan.")
    assert (offer["route"], offer["choices"], len(offer["sources"]), len(listed(ada))) == (
        "forget",
        ["Yes", "No"],
        2,
        3,
    )
    done = say(ada, "yes", offer)
    assert set(offer["sources"]) <= set(done["forgotten"])
    assert "Backups" in done["response"]
    assert (listed(ada), len(listed(bob))) == (["The boiler was serviced."], 3)
    assert "loan" not in str(transcript(ada, done))


@pytest.mark.parametrize("between", ["no", "What's 2+2?"])
def test_only_the_very_next_yes_forgets(ada, between):
    ada.save("The loan is 4,000 euros.")
    talk(ada, "Forget what I said about the loan.", between, "yes")
    assert listed(ada, type="note") == ["The loan is 4,000 euros."]


def test_a_yes_in_another_conversation_forgets_nothing(ada):
    ada.save("The loan is 4,000 euros.")
    say(ada, "Forget what I said about the loan.")
    say(ada, "yes")
    assert len(listed(ada)) == 1


def test_one_memory_named_by_its_id_waits_for_a_yes_too(ada, bob):
    note = ada.save("The loan is 4,000 euros.")
    assert "no such memory" in say(bob, f"Forget {note['id']}")["response"]
    offer = say(ada, f"Forget {note['id']}")
    assert (offer["sources"], len(listed(ada))) == ([note["id"]], 1)
    assert note["id"] in say(ada, "yes", offer)["forgotten"]


@pytest.mark.parametrize("way", ["chat", "rest", "twice"])
@pytest.mark.parametrize("telling", ["Remember that the locker word is plumtree", "Locker word is plumtree"])
def test_case_16_a_forgotten_word_is_in_no_table(ada, model, settings, dump, telling, way):
    model.says("So it is plumtree.")
    told = talk(ada, telling, "Write a haiku with it.")
    say(ada, "What is my locker word?")
    say(ada, "Summarize my notes on the locker.")
    ada.ask("What is the locker word?")
    settings.RECOLLECT_IDLE = 0
    for conversation in summaries.idle_conversations():
        summaries.summarize(conversation)
    assert "plumtree" in dump()

    if way == "rest":
        ada.ok("/v1/forget", {"token": ada.ok("/v1/forget", {"query": "locker word"})["token"]})
    else:
        talk(ada, "Forget that my locker word is plumtree", "yes")
    if way == "twice":
        assert "nothing to forget" in say(ada, "Forget that my locker word is plumtree")["response"]
    assert "plumtre" not in dump()
    assert "Write a haiku with it." in transcript(ada, told)


def test_replies_that_only_had_an_anchor_in_view_stay_when_it_goes(ada, model):
    anchor = ada.save("I'm allergic to peanuts.")
    model.says("Lima.", "Avoid peanuts: have an apple.")
    kept, gone = say(ada, "What is the capital of Peru?"), say(ada, "Suggest a snack.")
    ada.send("DELETE", f"/v1/memories/{anchor['id']}")
    assert (transcript(ada, kept)[1:], transcript(ada, gone)[1:]) == (["Lima."], [])


def test_forget_that_takes_back_the_last_statement_and_is_otherwise_no_order(ada):
    talk(ada, "The boiler was serviced in May.", "The plumber quoted 340 pounds.", "forget that", "yes")
    assert listed(ada) == ["The boiler was serviced in May."]
    assert talk(ada, "What is the capital of Peru?", "forget that")["route"] != "forget"


def test_orders_work_while_the_tools_are_switched_off(ada):
    Tool.objects.filter(name__in=["memory_save", "memory_forget"]).update(enabled=False)
    say(ada, "Remember that the loan is 4,000 euros.")
    assert len(listed(ada, type="note")) == 1
    talk(ada, "Forget what I said about the loan.", "yes")
    assert listed(ada) == []


def test_a_no_closes_the_preview_and_a_program_cannot_confirm_an_order(ada):
    ada.save("The loan is 4,000 euros.")
    offer = say(ada, "Forget what I said about the loan.")
    [waiting] = ada.get("/v1/tools/calls", status="waiting").json()["results"]
    assert ada.post(f"/v1/tools/calls/{waiting['id']}/confirm", {}).status_code == 409
    assert say(ada, "no", offer)["response"] == "Nothing was forgotten."
    assert ada.post("/v1/forget", {"token": offer["forget_preview"].rpartition("/")[2]}).status_code == 404
    assert listed(ada, type="note") == ["The loan is 4,000 euros."]
