"""Questions of the kinds that users of similar products saw answered wrongly."""

import pytest

from routing.types import NOTHING


def test_a_count_on_a_topic_is_exact_and_the_same_each_time(ada):
    ada.save_all(f"Gardening log {n}: weeded bed {n}." for n in range(25))
    ada.save_all(f"Invoice {n} was paid." for n in range(15))
    for _ in range(3):
        reply = ada.ask("How many memories do I have about gardening?")
        assert (reply["count"], reply["level_used"]) == (25, 1)
        assert "25" in reply["answer"]


def test_how_many_pets_is_answered_by_the_note_and_not_by_a_count(ada):
    note = ada.save("Sam has three pets.")
    reply = ada.ask("How many pets does Sam have?")
    assert reply["sources"] == [note["id"]]
    assert "three pets" in reply["text"]
    assert "count" not in reply


def test_last_march_is_that_month_and_not_an_earlier_one_or_the_word(ada, set_clock):
    set_clock("2026-10-14T12:00Z")
    wanted = {
        ada.save("Painted the shed.", timestamp="2026-03-07T10:00:00Z")["id"],
        ada.save("Visited Aunt Rosa in Lisbon.", timestamp="2026-03-21T10:00:00Z")["id"],
    }
    ada.save("Ran a half marathon.", timestamp="2025-03-15T10:00:00Z")
    ada.save("Watched the band's march past.", timestamp="2026-09-12T10:00:00Z")
    assert set(ada.ask("What did I do last March?")["sources"][:2]) == wanted


@pytest.mark.parametrize(
    ("question", "content"),
    [
        ("What did we do about the fence?", "We repaired the fence with cedar planks."),
        ("May I see my notes on tea?", "Oolong tea is best brewed at 90 degrees."),
        ("What lived here 100000 years ago?", "Mammoths lived here 100000 years ago."),
    ],
)
def test_no_date_is_read_into_words_that_only_look_like_one(ada, set_clock, question, content):
    set_clock("2026-10-14T12:00Z")
    wanted = ada.save(content, timestamp="2024-08-02T10:00:00Z")
    ada.save("Paid the electricity bill.", timestamp="2026-05-10T10:00:00Z")
    ada.save("Booked a haircut.")
    assert ada.ask(question)["sources"][0] == wanted["id"]


@pytest.mark.parametrize("server_zone", ["UTC", "America/Los_Angeles"])
@pytest.mark.parametrize("question", ["today's notes", "What did I do today?", "How many notes did I save today?"])
def test_today_is_the_users_day_whatever_the_servers_zone(api_for, settings, set_clock, server_zone, question):
    settings.TIME_ZONE = server_zone
    tui = api_for("tui", timezone="Pacific/Tongatapu")
    set_clock("2026-02-10T23:30+13:00")
    tui.save("Locked the boat shed.")
    set_clock("2026-02-11T00:30+13:00")
    note = tui.save("Saw a shooting star.")
    set_clock("2026-02-11T15:00+13:00")  # by now the day has turned in UTC too
    assert tui.ask(question)["sources"] == [note["id"]]


def test_what_was_never_mentioned_is_not_answered_with_the_nearest_note(ada, notes):
    reply = ada.ask("What is my blood type?")
    assert "I have nothing on that" in reply["text"]
    assert (reply["answer"], reply["sources"]) == (NOTHING, [])


def test_nor_is_it_answered_with_the_only_note(ada):
    ada.save("My bike is green.")
    assert ada.ask("What is my blood type?")["answer"] == NOTHING
