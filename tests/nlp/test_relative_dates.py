from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlp.dates import find_period
from nlp.relative_dates import with_dates

SAID = datetime(2024, 3, 12, 15, tzinfo=UTC)  # a Tuesday


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("yesterday", "11 March 2024"),
        ("three days ago", "9 March 2024"),
        ("last Friday", "8 March 2024"),
        ("last week", "4 to 10 March 2024"),
        ("over the weekend", "9 to 10 March 2024"),
        ("last month", "February 2024"),
        ("last quarter", "October 2023 to December 2023"),
        ("last year", "2023"),
        ("tomorrow", "13 March 2024"),
        ("next month", "April 2024"),
    ],
)
def test_a_relative_date_is_counted_from_when_it_was_said(words, meant):
    assert with_dates(f"Beans {words}, at last.", SAID) == f"Beans {words} [{meant}], at last."


@pytest.mark.parametrize(
    "text",
    [
        "May I see the band's march past?",
        "What lived here 100000 years ago?",
        "We met on 3 May 2021.",
        "The party is this Friday.",
        "I'll paint it over the weekend.",
        "We scored in the last quarter of the game.",
    ],
)
def test_no_date_is_read_into_other_words(text):
    assert with_dates(text, SAID) == text


def test_the_last_24_hours_go_by_the_clock():
    period = find_period("What did I save in the last 24 hours?", SAID)
    assert period.start == SAID - timedelta(hours=24)
    assert SAID < period.end < SAID + timedelta(minutes=1)


@given(
    st.lists(st.sampled_from("I my it he the is not no now to from moved and , : . ? 5 Tom yesterday 's \"".split()))
)
def test_any_run_of_words_can_be_read(words):
    text = " ".join(words)
    assert with_dates(text, SAID).replace(" [11 March 2024]", "") == text
