"""Plan and thread commands in everyday words. No language model is configured, unless one is asked for."""

from datetime import date

import pytest

from kos.tools.types import Change
from kos.work import threads
from kos.work.agenda import Line
from kos.work.days import read_day
from kos.work.models import Item, Note
from memories.models import Memory
from routing.grammar.commands import loose
from tests.chat.talking import commits, say, talk
from tests.kos.tools.calling import caller_for
from tests.kos.work.working import context, items, plan, planned, share, start, timed, titles

TODAY, FRIDAY = date(2026, 3, 4), date(2026, 3, 6)
OPEN = {
    "Pay the rent": TODAY,
    "ring the vet at 9am": TODAY,
    "buy fish and chips": TODAY,
    "dentist at 3pm": FRIDAY,
    "descale the kettle": FRIDAY,
}


def on_items(message):
    lines = [Line(day, (Item(pk=pk, text=text),)) for pk, (text, day) in enumerate(OPEN.items(), 1)]
    texts = {line.id: line.text for line in lines}
    made = [call.arguments for call in loose.read_on_items(message, TODAY, lambda: lines)]
    return "; ".join(f"{each['action']} {texts[each['item']]} {each.get('to', '')}".strip() for each in made)


def test_loose_words_act_on_the_items_that_exist():
    expected = {
        "done with the dentist": "complete dentist at 3pm",
        "Pay the rent is done": "complete Pay the rent",
        "rent's paid": "complete Pay the rent",
        "ok I've called the vet this morning": "complete ring the vet at 9am",
        "descaled the kettle and paid the rent!": "complete descale the kettle; complete Pay the rent",
        "got the fish and chips, tick that off": "complete buy fish and chips",
        "rent and vet done": "complete Pay the rent; complete ring the vet at 9am",
        "Move the dentist appointment to Monday at 4pm": "move dentist at 3pm Monday at 4pm",
        "the kettle can wait till next week": "move descale the kettle next week",
        "could you push Friday's dentist to 5pm?": "move dentist at 3pm 5pm",
        "the dentist is cancelled": "remove dentist at 3pm",
        "no need to ring the vet any more": "remove ring the vet at 9am",
    }
    assert {message: on_items(message) for message in expected} == expected


def test_other_words_about_an_item_leave_it_alone():
    messages = [
        "have I paid the rent",
        "rent paid?",
        "I haven't paid the rent",
        "the rent must be paid",
        "nearly done with the kettle",
        "I paid the rent late last year",
        "the vet called",
        "the dentist was awful",
        "delete what I said about the dentist",
        "delete everything about the vet",
        "pay the rent",
        "I'm done",
    ]
    assert [message for message in messages if on_items(message)] == []


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("this weekend", "2026-03-07"),
        ("in a fortnight", "2026-03-18"),
        ("in a couple of days", "2026-03-06"),
        ("a week on Friday", "2026-03-13"),
        ("3 days from now", "2026-03-07"),
        ("next week on Tuesday", "2026-03-10"),
        ("by the end of the month", "2026-03-31"),
        ("in January", "2027-01-01"),
        ("Friday the 13th", "2026-03-13"),
        ("thrusday", "2026-03-05"),
        ("payday", "None"),
    ],
)
def test_a_day_may_be_named_in_many_ways(words, day):
    assert str(read_day(words, TODAY)) == day


@commits
def test_an_item_of_any_day_is_moved_ticked_and_removed(ada):
    talk(ada, "Remind me in 3 days at 5pm to see the dentist", "I need to worm the cat tomorrow")
    assert planned(ada, "in 3 days") == ["see the dentist"]
    moved = say(ada, "Move the dentist appointment to tomorrow at 9:30")
    assert timed(ada, "tomorrow") == [("see the dentist", "09:30"), ("worm the cat", None)]
    edit = {"conversation_id": moved["conversation_id"], "replace": moved["question_id"]}
    ada.ok("/api/v1/chat", {"message": "done with the dentist", **edit})
    assert [(each["time"], each["done"]) for each in items(ada, "in 3 days")] == [("17:00", True)]
    talk(ada, "untick the dentist", "scrap the cat", "yes")
    assert (planned(ada, "tomorrow"), items(ada, "in 3 days")[0]["done"]) == ([], False)


@commits
@pytest.mark.parametrize(
    ("messages", "done"),
    [
        (["Mark call as done", "the bank"], [False, True]),
        (["done with the call", "call", "the first one"], [True, False]),
        (["tick off call", "both"], [True, True]),
        (["Mark call as done", "the weather"], [False, False]),
    ],
)
def test_which_one_can_be_answered(ada, messages, done):
    plan(ada, "call Sam", "call the bank")
    talk(ada, *messages)
    assert [item["done"] for item in items(ada)] == done


@commits
def test_a_thread_is_chosen_and_closed_threads_are_listed(ada):
    for title in ("Garden pond", "Garden shed"):
        start(ada, title)
    talk(ada, "Close the garden thread", "I meant the shed")
    assert titles(ada, status="closed") == ["Garden shed"]
    listed = say(ada, "List my closed threads")["response"]
    assert "Garden shed" in listed and "Garden pond" not in listed


@commits
def test_loose_words_in_a_shared_chat_do_not_reach_the_plan(ada, bob):
    start(ada, "Beta", workspace="team")
    share(ada, "team", bob)
    plan(ada, "see the oncologist")
    replies = [say(ada, f"done with the {who}", workspace="team") for who in ("oncologist", "cardiologist")]
    assert replies[0]["response"] == replies[1]["response"]
    assert not items(ada)[0]["done"]


def test_a_models_change_is_logged_on_the_thread_in_focus_only_if_it_concerns_it(ada):
    ada.ok("/v1/kos/session", {"focus": start(ada, "Kitchen renovation")["id"]})
    changes = [Change("plan", "added", text) for text in ("Book the dentist", "Order the countertops and cabinets")]
    threads.log_progress(caller=caller_for(ada), message="Put those on my plan", changes=changes)
    assert Note.objects.get().text == "The assistant added the plan item “Order the countertops and cabinets”."


@commits
def test_a_statement_is_acknowledged_and_stored_and_leaves_the_domain_alone(ada):
    start(ada, "Greenhouse glazing")
    told = ["oh wait, the 5th", "I finally finished the greenhouse glazing", "Our Python service runs on port 81"]
    assert all("I will remember that" in say(ada, message)["response"] for message in told)
    assert set(Memory.objects.filter(indexed=True).values_list("content", flat=True)) == set(told)
    assert not context(ada)["session"]["domain"]
