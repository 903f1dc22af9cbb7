"""Totals, and how they compare with goals."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.chat.talking import commits, say, talk
from tests.routing.test_context import OTHER, context, told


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
            "“groceries”: £71.00.",
        ),
        ("how much have i spent on dog food", ["dog food £22", "cat food £8", "bought dog food for £19"], "£41.00 (22"),
        ("how much did i spend on coffee", ["spent $4 on coffee", "I actually spent $3 on coffee"], "$7.00 (4 + 3"),
        (
            "how much have i spent on the car",
            [
                "car battery was £120",
                "garage quoted 900 for the gearbox",
                "saw the receipt, the battery was 135 not 120",
            ],
            "“car”: £135.00.",
        ),
        (
            "how much have i made from tutoring",
            ["got paid £40 for tutoring", "spent £15 on a tutoring book", "earned £60 tutoring on friday"],
            "£100.00 (40 + 60",
        ),
        (
            "how many steps have i walked in total",
            ["I got in 7,200 steps today", "Taking it one step at a time.", "I actually got 6,000 steps in today"],
            "13,200 steps (7,200 + 6,000;",
        ),
    ],
)
def test_what_counts(ada, question, chats, expected):
    assert expected in findings(ada, question, *chats)


def test_what_may_belong_is_said_to_be_unsure(ada):
    chats = ["I spent $4.50 on coffee", "Got a latte for $5", "Paid $40 for gas"]
    text = findings(ada, "How much have I spent on coffee?", *chats)
    assert "may not belong: $5.00" in text or "may belong: $5.00" in text
    assert "I am not sure which amounts belong" in text
    assert "$49.50" not in text


def test_a_subject_that_no_amount_names_gets_no_total(ada):
    text = findings(ada, "how much did i spend on trains", "filled up again, £35 petrol")
    assert ["No amount mentions “trains”" in text, "£35 petrol" in text, "Total of" in text] == [True, True, False]


def test_an_edit_replaces_the_amount(ada):
    told(ada, "spent £20 on petrol")
    note = ada.ok("/v1/memories", {"content": "spent £500 on petrol"})
    ada.send("PATCH", f"/v1/memories/{note['id']}", {"content": "spent £50 on petrol"})
    assert "£70.00 (20 + 50" in context(ada, "how much have i spent on petrol")["text"]


def test_periods_are_compared(ada):
    told(ada, "I spent $4 on coffee", "I spent $5 on a coffee", days_ago=1)
    told(ada, "I spent $3 on coffee")
    text = context(ada, "How much did I spend on coffee today compared with yesterday?")["text"]
    assert "The first is $6.00 less than the second." in text


def test_a_long_log_among_other_chats_is_added_up_and_given_whole(ada):
    things, now = ("coffee", "lunch", "groceries"), timezone.now()
    log = [
        (f"Speaking of routines, I just spent ${n + 3}.25 on {things[n % 3]}, which was nice.", n) for n in range(75)
    ]
    said = [*log, *((text, 200 * n) for n, text in enumerate(OTHER))]
    sent = [
        {"role": "user", "content": text, "timestamp": (now - timedelta(hours=8 * n)).isoformat()} for text, n in said
    ]
    ada.ok("/v1/conversations", {"messages": sent[::-1]})

    found = context(ada, "What is my total food spending in the last 30 days?")
    assert "on any subject: $3,018.75" in found["text"]
    assert "coffee: $981.25 (25)" in found["text"]
    assert all(f"${n + 3}.25 on" in found["text"] for n in range(75))
    assert not found["incomplete"]
    text = context(ada, "How much have I spent on coffee in the last 30 days?")["text"]
    assert "“coffee”: $981.25" in text
    assert ["in doubt" in text, "outdated" in text] == [False, False]


@pytest.mark.parametrize("row", ["{}\nAmount: £{}", "Item: {}\nPrice (GBP): £{}\nCard: Visa"])
def test_a_records_amount_takes_its_subject_from_the_other_fields(ada, row):
    rows = [("Petrol", "52.10", 11), ("Petrol", "48.00", 11), ("Vet bill", "130.00", 12), ("Petrol", "61.50", 12)]
    for name, amount, month in rows:
        ada.ok("/v1/memories", {"content": row.format(name, amount), "timestamp": f"2025-{month}-09T12:00:00Z"})
    assert "for “petrol”: £61.50." in findings(ada, "How much did I spend on petrol in December 2025?")
    assert "for “petrol”: £161.60" in findings(ada, "How much did I spend on petrol?")
