"""Plans as people type them in a hurry, with no language model."""

from datetime import UTC, datetime

from kos.work.clock import require_moment
from kos.work.times import split_day
from memories.models import Memory
from routing.grammar.commands import terse
from tests.chat.talking import commits, say, talk
from tests.kos.work.working import plan, timed

NOW = datetime(2027, 1, 1, 10, tzinfo=UTC)  # a Friday


def test_a_fraction_is_no_date():
    texts = ["buy a spanner 5/16", "buy 1/2 a pint", "cut the dose by half", "get 3/4 inch screws", "install 3.12.10"]
    assert [text for text in texts if split_day(text, NOW.date()).day] == []


def test_a_named_zone_is_converted():
    expected = {"3pm EST": "01 20:00", "at 9pm pst": "02 05:00", "09:00 UTC+5:30": "01 03:30", "noon GMT": "01 12:00"}
    moments = {words: require_moment(words, NOW, NOW.date()) for words in expected}
    assert {words: f"{day:%d} {at:%H:%M}" for words, (day, at) in moments.items()} == expected


def test_only_a_fragment_about_a_time_ahead_is_an_entry():
    messages = [
        "dentist tomorrow",
        "gym today 7am",
        "dentist tomorrow at 3pm?",
        "I have the dentist tomorrow at 3pm",
        "the shop is shut tomorrow at 3pm",
        "no gym mon 7am",
        "saw Sam mon 7pm",
        "cancel dentist tomorrow 3pm",
        "weather tomorrow 3pm",
        "actually tomorrow at 4pm",
        "remind me what is on tomorrow",
    ]
    assert [message for message in messages if terse.read_entry(message, NOW)] == []


@commits
def test_terse_words_become_items(ada, set_clock):
    set_clock(NOW.isoformat())
    expected = {
        "add flight on 15/1 at 06:40 to my plan": ("2027-01-15", "flight", "06:40"),
        "add ferry 1/16 06:40 to my plan": ("2027-01-16", "ferry", "06:40"),
        "remind me to call bob 3pm EST tomorrow": ("tomorrow", "call bob", "20:00"),
        "need to ring vet 10ish tues": ("tuesday", "ring vet", "10:00"),
        "dentist 3pm tmrw": ("tomorrow", "dentist", "15:00"),
        "haircut tomorrow at 1pm": ("tomorrow", "haircut", "13:00"),
        "remind me tomorrow 8.30 bins": ("tomorrow", "bins", "08:30"),
        "call mum at half 6 tonight": ("today", "call mum", "18:30"),
        "gym mon 7am": ("monday", "gym", "07:00"),
        "lunch w sam fri 1230": ("today", "lunch w sam", "12:30"),
    }
    replies = {message: say(ada, message)["response"] for message in expected}
    assert [replies[message] for message, (day, *item) in expected.items() if tuple(item) not in timed(ada, day)] == []


@commits
def test_what_cannot_be_done_is_explained(ada):
    assert "3 April or 4 March" in say(ada, "add flight on 3/4 at 06:40 to my plan")["response"]
    assert "do not repeat" in say(ada, "remind me to take pills every day at 8pm")["response"]
    ada.ok("/v1/requests", {"name": "am", "text": "show my plan"})
    assert "Did you mean `/am`?" in say(ada, "/amm")["response"]
    assert timed(ada) == timed(ada, "tomorrow") == []
    assert not Memory.objects.filter(indexed=True, content="/amm")


@commits
def test_an_item_is_moved_by_an_amount_and_asked_about(ada):
    plan(ada, {"text": "dentist", "time": "15:00"}, "buy a hat for the wedding", date="tomorrow")
    talk(ada, "push dentist back an hour", "move dentist an hour later", "bring the dentist forward by 30 mins")
    for question in ("when is the dentist", "what time is my dentist appointment tomorrow?"):
        assert "dentist at 16:30" in say(ada, question)["response"]
    assert "dentist" not in say(ada, "when is the wedding")["response"]
    assert "has no time yet" in say(ada, "push the hat back an hour")["response"]
    say(ada, "postpone the dentist by 2 days")
    assert timed(ada, "in 3 days") == [("dentist", "16:30")]
