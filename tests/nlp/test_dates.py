from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlp.dates import EARLIEST, LATEST, find_period, without

NOW = datetime(2025, 10, 15, 0, 30, tzinfo=ZoneInfo("Pacific/Tongatapu"))  # a Wednesday; still Tuesday in UTC


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("What did I do last March?", "2025-03-01", "2025-03-31"),
        ("last October", "2024-10-01", "2024-10-31"),
        ("in December", "2024-12-01", "2024-12-31"),
        ("my march long runs", "2025-03-01", "2025-03-31"),
        ("in May", "2025-05-01", "2025-05-31"),
        ("May 2023", "2023-05-01", "2023-05-31"),
        ("March last year", "2024-03-01", "2024-03-31"),
        ("today's notes", "2025-10-15", "2025-10-15"),
        ("yesterday", "2025-10-14", "2025-10-14"),
        ("the day before yesterday", "2025-10-13", "2025-10-13"),
        ("three days ago", "2025-10-12", "2025-10-12"),
        ("twenty-one days ago", "2025-09-24", "2025-09-24"),
        ("twenty one days ago", "2025-09-24", "2025-09-24"),
        ("last week", "2025-10-06", "2025-10-12"),
        ("last weekend", "2025-10-11", "2025-10-12"),
        ("last Wednesday", "2025-10-08", "2025-10-08"),
        ("on Monday", "2025-10-13", "2025-10-13"),
        ("in the last 7 days", "2025-10-08", "2025-10-15"),
        ("this month", "2025-10-01", "2025-10-31"),
        ("last summer", "2025-06-01", "2025-08-31"),
        ("in 2023", "2023-01-01", "2023-12-31"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-08"),
        ("on Monday, 8 May 2023", "2023-05-08", "2023-05-08"),
        ("May 8th, 2023", "2023-05-08", "2023-05-08"),
        ("Sept. 3", "2025-09-03", "2025-09-03"),
        ("on February 29", "2024-02-29", "2024-02-29"),
        ("2024-02-29", "2024-02-29", "2024-02-29"),
        ("25/12/2024", "2024-12-25", "2024-12-25"),
        ("from March to May 2023", "2023-03-01", "2023-05-31"),
        ("between November and February", "2024-11-01", "2025-02-28"),
        ("between 2021 and 2023", "2021-01-01", "2023-12-31"),
    ],
)
def test_a_named_period_is_read_in_the_users_zone(text, first, last):
    period = find_period(text, NOW)
    assert period.start == datetime.fromisoformat(first).replace(tzinfo=NOW.tzinfo)
    assert period.end == datetime.fromisoformat(last).replace(tzinfo=NOW.tzinfo) + timedelta(days=1)


@pytest.mark.parametrize(
    "text",
    [
        "What did we do about the fence?",
        "May I see my notes on tea?",
        "What lived here 100000 years ago?",
        "What lived here 100,000 years ago?",
        "What stood here 500 years ago?",
        "the band's march past",
        "our march on the offices",
        "when is my June trip",
        "This may help, and 3 may be late",
        "What did April say to June?",
        "Who sat in the sun?",
        "Is the server listening on port 2024?",
        "How do I upgrade to 1.2.2024a?",
        "an essay of 2000 words",
        "01/02/2024",
        "2025-02-31",
        "the last day of the trip",
    ],
)
def test_no_date_is_read_into_other_words(text):
    assert find_period(text, NOW) is None


def test_since_and_before_leave_one_end_open():
    march = find_period("in March", NOW)
    periods = [find_period(f"{word} March", NOW) for word in ("since", "after", "before", "until")]
    assert [(period.start, period.end) for period in periods] == [
        (march.start, LATEST),
        (march.end, LATEST),
        (EARLIEST, march.start),
        (EARLIEST, march.end),
    ]


@pytest.mark.parametrize("text", ["notes from last week on tea", "notes since Monday on tea", "today's notes on tea"])
def test_the_mention_can_be_taken_out_of_the_question(text):
    assert without(text, find_period(text, NOW)).split() == ["notes", "on", "tea"]


@given(st.dates(date(1900, 1, 1), date(2099, 12, 31)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y"]))
def test_any_written_day_is_read_back(day, form):
    assert find_period(f"What happened on {day.strftime(form)}?", NOW).start.date() == day


PIECES = """
    last this the past since before from to and between in on of ago a few 0 3 29 31 999 2024 1000-01-01 2999-12-31
    february may december monday weekend winter day weeks month years yesterday - , İ ſ ٣
""".split()


@given(
    st.lists(st.sampled_from(PIECES), max_size=8).map(" ".join) | st.text(),
    st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
)
def test_any_words_give_no_period_or_a_sound_one(text, now):
    period = find_period(text, now)
    assert period is None or (period.start <= period.end and 0 <= period.span[0] < period.span[1] <= len(text))
