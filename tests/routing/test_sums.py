"""Totals, and how they compare with goals."""

import pytest

from tests.chat.talking import commits, say, talk
from tests.routing.test_context import context, told


def findings(api, question, *chats):
    for chat in chats:
        told(api, *chat.split("|"))
    return context(api, question)["text"]


@commits
def test_a_correction_replaces_the_amount_and_is_quoted(ada):
    told(ada, "spent £45 on petrol driving back", "i owe dad 800 quid", "want to hit 40km this month")
    talk(ada, "petrol 50 quid today", "oops it was 55")
    reply = say(ada, "how much have i spent on petrol this month")["response"]
    assert "£100.00 (45 + 55" in reply
    assert [text in reply for text in ("oops it was 55", "800", "40km")] == [True, False, False]


@commits
def test_a_goal_gives_the_period_and_the_difference(ada):
    told(ada, "ran 10k on the seafront", days_ago=40)
    told(ada, "ran 5k before work", "did a 7km run along the canal", "want to hit 40km this month", "petrol £50")
    reply = say(ada, "how far off my running goal am i")["response"]
    assert "12 km (5 + 7" in reply
    assert "The goal is 40 km, so the total is 28 km under it." in reply


@pytest.mark.parametrize(
    ("question", "chats", "expected"),
    [
        (
            "how much have i spent on groceries this month",
            ["groceries 48.20, diesel 20", "groceries came to £71|got a £6 refund on the groceries"],
            "£113.20 (48.2 + 71 - 6)",
        ),
        (
            "how many pages have i read this week",
            ["read 30 pages of dune|another 20", "meant to read 50 pages but only read 10"],
            "60 pages (30 + 20 + 10",
        ),
        (
            "how many km have i cycled this week",
            ["cycled 20km and ran 3km", "was going to cycle 50km but it rained", "cycled 10 miles"],
            "36.09 km (20 + 16.09",
        ),
        (
            "how many glasses of water have i had today",
            ["had a glass of water|3 more glasses", "2 glasses of wine tonight"],
            "4 glasses (1 + 3",
        ),
        (
            "how many miles have i walked this month",
            ["lovely 5-mile walk", "walked 2 miles", "thats 16 miles walked so far"],
            "7 miles (5 + 2",
        ),
        ("total on taxis this month", ["taxi $12 and pizza $15|oops 13"], "in doubt"),
        (
            "how much have i spent on groceries this month",
            ["groceries came to £71", "my wife spent £25 on groceries"],
            "Not counted, but may belong: £25.00.",
        ),
    ],
)
def test_what_counts(ada, question, chats, expected):
    assert expected in findings(ada, question, *chats)
