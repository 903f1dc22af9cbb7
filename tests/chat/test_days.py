"""A question about a day gets what the user told for that day."""

from datetime import date

import pytest

from kos.work.told import days_ahead
from tests.chat.talking import commits, say
from tests.kos.work.working import share
from tests.routing.test_context import context, told

DINNER = "dinner w Priya tmrw at 7"


@pytest.mark.parametrize(
    ("text", "days"),
    [
        (DINNER, [12]),
        ("tmrw 9am dentist", [12]),
        ("the party is on saturday", [14]),
        ("booked a table for friday", [13]),
        ("mum is visiting on the 20th", [20]),
        ("flying to Oslo on 24 June", [24]),
        ("camping this weekend", [14, 15]),
        ("went to the cinema on saturday", []),
        ("sat in the sun", []),
        ("my office is on the 3rd floor", []),
        ("busy next week", []),
    ],
)
def test_days_are_counted_from_when_it_was_said(text, days):
    assert days_ahead(text, date(2025, 6, 11)) == [date(2025, 6, day) for day in days]


@commits
def test_the_plan_of_a_day_comes_with_what_was_told_for_it(ada, bob):
    told(ada, "haircut tomorrow at 10", days_ago=1)
    told(bob, "squash tomorrow at 6")
    dinner = say(ada, f"i have {DINNER}")["question_id"]
    say(ada, "I need to call Sam tomorrow")
    reply = say(ada, "what am i doing tomorrow")
    assert (reply["sources"], DINNER in reply["response"], reply["response"].count("Sam")) == ([dinner], True, 1)
    assert "haircut" in say(ada, "what's on today?")["response"]


@commits
def test_a_model_is_given_what_was_told_for_the_day(ada, model):
    told(ada, DINNER)
    say(ada, "what am i doing tomorrow, and what should i wear")
    assert "dinner w Priya tmrw [" in str(model.requests[-1])


def test_a_shared_workspace_gets_only_what_was_told_there(ada, bob):
    told(ada, DINNER)
    ada.save("standup tomorrow at 9", workspace="team")
    share(ada, "team", bob)
    text = context(ada, "what should i wear tomorrow", workspace="team")["text"]
    assert ("standup" in text, "Priya" in text) == (True, False)
