from datetime import UTC, datetime

import pytest

from nlp.loose_periods import latest_chats, read_bounds
from nlp.relative_dates import with_dates

NOW = datetime(2024, 3, 12, 15, tzinfo=UTC)  # a Tuesday


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("what did we discuss yesterday evening?", "03-11 17:00", "03-12 02:00"),
        ("wat did i say last nite", "03-11 17:00", "03-12 05:00"),
        ("this morning?", "03-12 00:00", "03-12 12:30"),
        ("recap friday afternoon", "03-08 12:00", "03-08 18:30"),
        ("gist of Sunday's chat", "03-10 00:00", "03-11 00:00"),
        ("what was I on about on Tuesday", "03-05 00:00", "03-06 00:00"),
        ("what did we cover on Tuesday 12 March", "03-12 00:00", "03-13 00:00"),
        ("may I have a recap of february", "02-01 00:00", "03-01 00:00"),
        ("how was my week", "03-11 00:00", "03-18 00:00"),
        ("what came up on the 30th", "01-30 00:00", "01-31 00:00"),
        ("what did i say an hour ago", "03-12 13:00", "03-12 15:00"),
    ],
)
def test_a_period_is_read_from_loose_words(text, start, end):
    assert [f"{each:%m-%d %H:%M}" for each in read_bounds(text, NOW)[0]] == [start, end]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("in our last chat?", 1),
        ("where did we leave off", 1),
        ("my previous two convos", 2),
        ("the last time I ran", 0),
    ],
)
def test_the_latest_chats_are_counted(text, count):
    assert (latest_chats(text), read_bounds(text, NOW)) == (count, [])


@pytest.mark.parametrize(
    "text",
    [
        "I'm reading Tomorrow, and Tomorrow, and Tomorrow.",
        "Tomorrow, and Tomorrow, and Tomorrow is my favourite.",
        "reading tomorrow and tomorrow and tomorrow",
        "We watched Edge of Tomorrow and The Day After Tomorrow.",
        "Tomorrow Never Dies is overrated.",
        "Last Night in Soho scared me.",
        "Yesterday by the Beatles is our song.",
        "I read USA Today.",
        'My poem is called "the rain tomorrow".',
        "Call today() or `git log --since yesterday`, and open today.md",
    ],
)
def test_no_date_goes_into_a_title_or_a_name(text):
    assert with_dates(text, NOW) == text


@pytest.mark.parametrize(
    "text",
    [
        "Tomorrow Sam comes.",
        "Done. Yesterday I ran",
        "It's TOMORROW",
        "I saw Edge of Tomorrow last Friday",
        "Last Friday, Sam left",
    ],
)
def test_a_capital_alone_makes_no_title(text):
    assert with_dates(text, NOW).count("March 2024]") == 1
