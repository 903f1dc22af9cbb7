"""The readers of a time in a request, in a plan and in an imported file. Questions are in `memories/text`."""

from contextlib import suppress
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st
from rest_framework.exceptions import ValidationError

from accounts.models import User
from kos.work.days import read_day
from memories.api.fields import Moment
from nlp.dates import EARLIEST, LATEST
from transfer.readers.times import TimeParser

PIECES = """
    last next this the since before after in on of ago from now 0 1 00 12 24 29 30 31 32 60 99 999 0001 2024 9999
    1st 31st 32nd 0th feb february may dec friday weekend day days week weeks months years today 2024-02-29 0001-01-01
    9999-12-31 2024-W53-7 20240229 12:00 23:59:60 +14:00 -23:59 +99:99 T Z pm GMT EST - / . , : e9 inf 年 月 ² ٣ İ ſ
""".split()
words = st.builds(str.join, st.sampled_from(["", " ", " ", "-"]), st.lists(st.sampled_from(PIECES), max_size=6))
texts = words | st.text(max_size=30)
zones = st.sampled_from(["UTC", "Pacific/Kiritimati", "America/Sao_Paulo", "Asia/Kathmandu"])
moments = st.datetimes(datetime(1980, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


def in_a_request(value, zone, at_end=False):
    field = Moment(at_end=at_end)
    field._context = {"user": User(timezone=zone)}
    return field.run_validation(value)


@given(texts, zones)
def test_any_words_in_a_request_are_refused_or_are_a_period_that_can_be_stored(text, zone):
    with suppress(ValidationError):
        assert EARLIEST <= in_a_request(text, zone) <= in_a_request(text, zone, at_end=True) <= LATEST


@given(texts | st.floats() | st.integers(), zones)
def test_any_value_in_a_file_is_refused_or_is_a_time_that_can_be_stored(value, zone):
    moment = None
    with suppress(ValueError):
        moment = TimeParser(ZoneInfo(zone)).read(value)
    assert moment is None or EARLIEST <= moment < LATEST


@given(moments, zones, zones)
def test_a_time_with_an_offset_is_the_same_in_every_zone(moment, written_in, zone):
    text = moment.astimezone(ZoneInfo(written_in)).isoformat()
    assert in_a_request(text, zone) == TimeParser(ZoneInfo(zone)).read(text) == moment


@given(texts, moments)
def test_any_words_name_no_day_of_a_plan_or_one_that_reads_back(text, now):
    if day := read_day(text, now.date()):
        assert isinstance(day, date) and read_day(day.isoformat(), now.date()) in (day, None)
