"""A plan item's time, its reminder, and the calendar feed."""

import logging
from datetime import UTC, date, datetime, time
from importlib import import_module
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import pytest
from django.apps import apps
from icalendar import Calendar

from accounts.models import User
from kos.work.clock import require_moment
from kos.work.models import Item
from kos.work.times import split_time
from memproject.monitoring.logs import Formatter
from tests.chat.talking import commits, say, talk
from tests.kos.work.working import context, items, plan, timed

NOW = datetime(2026, 3, 4, 14, 10, tzinfo=ZoneInfo("Europe/London"))
FRIDAY = date(2026, 3, 6)


def live_in(api, zone):
    User.objects.filter(pk=api.user.pk).update(timezone=zone)


def due(api):
    return [each["text"] for each in api.get("/v1/reminders").json()["due"]]


def test_words_give_a_day_and_a_time():
    def read(words, day=None, **hints):
        day, at = require_moment(words, NOW, day, **hints)
        return f"{day:%a} {at:%H:%M}"

    ahead = {"at 5": "Wed 17:00", "at 9": "Wed 21:00", "9am": "Thu 09:00", "at 1": "Thu 13:00"}
    ahead |= {"in 20 minutes": "Wed 14:30", "in half an hour": "Wed 14:40", "in 12 hours": "Thu 02:10"}
    assert {words: read(words) for words in ahead} == ahead
    fixed = {"at 9": "09:00", "5.30pm": "17:30", "12am": "00:00", "at noon": "12:00", "05:15": "05:15"}
    fixed |= {"at quarter to one": "12:45", "11-1pm": "11:00", "at 7 in the evening": "19:00", "after work": "18:00"}
    assert {words: read(words, FRIDAY)[4:] for words in fixed} == fixed
    assert read("at 7", FRIDAY, task="dinner with Jo") == read("at 7", FRIDAY, old=time(20)) == "Fri 19:00"


def test_only_words_that_say_when_leave_the_text():
    split = {
        "call mum at 5pm": "call mum",
        "dentist 9:30": "dentist",
        "meet Jo at 5 in the park": "meet Jo in the park",
    }
    assert {text: split_time(text).rest for text in split} == split
    assert (split_time("workshop 2-4pm").rest, split_time("workshop 2-4pm").time) == ("workshop 2-4pm", "2-4pm")
    whole = ["look at 3 flats", "meet at 10 Downing Street", "read John 3:16", "book a table for Friday at 7pm", "5pm"]
    assert [text for text in whole if split_time(text).time] == []


@commits
def test_chat_sets_corrects_moves_and_clears_a_time(ada):
    reply = say(ada, "remind me to call mum in 3 days at 5pm")
    assert reply["response"].endswith("at 17:00.")
    say(ada, "actually make that 6", reply)
    assert timed(ada, "in 3 days") == [("call mum", "18:00")]
    say(ada, "move call mum to tomorrow")
    talk(ada, "remind me to take the pills tomorrow at 8pm", "remind me to take the pills tomorrow at 8am")
    assert timed(ada, "tomorrow") == [("take the pills", "08:00"), ("call mum", "18:00"), ("take the pills", "20:00")]
    assert "call mum at 18:00" in say(ada, "what's on tomorrow?")["response"]
    talk(ada, "push the pills to 9pm", "the 8pm one")
    say(ada, "remove the time from call mum on my plan")
    assert timed(ada, "tomorrow") == [("take the pills", "08:00"), ("take the pills", "21:00"), ("call mum", None)]


@commits
def test_the_tool_takes_a_time_in_any_argument(ada, set_clock):
    set_clock("2026-03-04T09:00+00:00")
    for arguments in (
        {"item": "gym", "day": "Friday", "time": "6pm"},
        {"item": "gym at 6pm", "day": "Friday", "time": "18:00"},
        {"item": "gym", "day": "2026-03-06T18:00:00"},
    ):
        assert ada.ok("/v1/tools/daily_plan", {"arguments": {"action": "add", **arguments}})["status"] == "done"
    assert timed(ada, "friday") == [("gym", "18:00")]
    refused = ada.post("/v1/tools/daily_plan", {"arguments": {"action": "add", "item": "nap", "time": "25:00"}})
    assert "is not a time" in refused.text and timed(ada) == []


def test_the_api_orders_by_time_and_keeps_texts_as_given(ada):
    plan(ada, "lunch at noon", {"text": "tea", "time": "4pm"}, {"text": "bed", "time": "00:00"})
    assert timed(ada) == [("bed", "00:00"), ("tea", "16:00"), ("lunch at noon", None)]
    address = f"/v1/plans/today/items/{context(ada)['plan']['items'][1]['id']}"
    assert [ada.send("PATCH", address, {"time": bad}).status_code for bad in ("24:00", "5", 5, "", "soon")] == [400] * 5
    assert ada.send("PATCH", address, {"text": "coffee"}).json()["time"] == "16:00"
    assert ada.send("PATCH", address, {"time": None}).json()["time"] is None


def test_the_today_page_sets_and_clears_a_time(ada, client):
    def post(**fields):
        return client.post("/today/tomorrow", fields).status_code

    client.force_login(ada.user)
    post(do="add", text="call mum at 5pm", time="")
    assert timed(ada, "tomorrow") == [("call mum", "17:00")]
    item = items(ada, "tomorrow")[0]["id"]
    assert [post(do="time", item=item, time=each) for each in ("06:30", "late")] == [302, 400]
    assert timed(ada, "tomorrow") == [("call mum", "06:30")]
    post(do="untime", item=item, time="06:30")
    assert timed(ada, "tomorrow") == [("call mum", None)]


def test_an_item_is_due_until_it_is_done_or_dismissed_and_again_once_moved(ada, set_clock):
    live_in(ada, "Asia/Tokyo")
    set_clock("2026-03-04T07:59+00:00")
    call, _ = plan(ada, {"text": "call", "time": "17:00"}, {"text": "cook", "time": "19:00"})
    assert ada.get("/v1/reminders").json() == {"due": [], "next_in": 60}
    set_clock("2026-03-07T00:00+00:00")  # nothing asked for days
    assert due(ada) == ["cook", "call"]
    ada.send("DELETE", f"/v1/reminders/{call['id']}")
    assert (due(ada), len(timed(ada))) == (["cook"], 2)
    ada.send("PATCH", f"/v1/plans/today/items/{call['id']}", {"time": "10:00"})
    ada.send("DELETE", f"/v1/reminders/{call['id']}")  # from a tab that still showed it
    assert due(ada) == ["cook"]
    live_in(ada, "Australia/Sydney")  # where it is 11:00
    assert due(ada) == ["call", "cook"]
    ada.send("PATCH", f"/v1/plans/today/items/{call['id']}", {"done": True})
    assert due(ada) == ["cook"]


@commits
@pytest.mark.parametrize(
    ("now", "arguments", "minutes"),
    [
        ("2026-03-28T12:00Z", {"day": "tomorrow", "time": "noon"}, 23 * 60),
        ("2026-03-29T00:00Z", {"time": "1:30am"}, 90),  # which the clocks skip
        ("2026-03-29T00:45Z", {"time": "in 30 minutes"}, 30),
        ("2026-10-24T23:00Z", {"time": "1:30am"}, 90),  # which comes twice
        ("2026-10-25T00:45Z", {"time": "in 30 minutes"}, 30),
    ],
)
def test_a_change_of_the_clocks_is_allowed_for(ada, set_clock, now, arguments, minutes):
    live_in(ada, "Europe/London")
    set_clock(now)
    ada.ok("/v1/tools/daily_plan", {"arguments": {"action": "add", "item": "bread", **arguments}})
    Item.objects.update(created_at=now)  # a field's default does not follow the test's clock
    assert ada.get("/v1/reminders").json()["next_in"] == 60 * minutes


def test_the_feed_has_the_open_items_until_it_is_revoked(ada, bob, client, set_clock, dump):
    def events():
        return {str(each["summary"]): each for each in Calendar.from_ical(client.get(path).content).events}

    live_in(ada, "America/New_York")
    set_clock("2026-07-01T12:00Z")
    awkward = "Café; a, b \\ END:VEVENT " + "é" * 80
    call, *_ = plan(ada, {"text": "call mum", "time": "17:00"}, awkward, "see the oncologist")
    plan(bob, "squash")
    path = urlsplit(ada.ok("/v1/calendar", {})["url"]).path
    found = events()
    assert set(found) == {"call mum", awkward, "see the oncologist"}
    assert (found["call mum"].start, found[awkward].start) == (datetime(2026, 7, 1, 21, tzinfo=UTC), date(2026, 7, 1))
    assert [alarm.trigger for alarm in found["call mum"].alarms.times] == [found["call mum"].start]

    ada.send("PATCH", f"/v1/plans/today/items/{call['id']}", {"done": True})
    ada.ok("/v1/forget", {"token": ada.ok("/v1/forget", {"query": "oncologist"})["token"]})
    assert {text: each["uid"] for text, each in events().items()} == {awkward: found[awkward]["uid"]}

    secret = path.removeprefix("/calendar/rcal_").removesuffix(".ics")
    assert secret.lower() not in dump() and secret not in ada.get("/v1/calendar").text
    failure = logging.LogRecord("django.request", logging.ERROR, "", 0, "Internal Server Error: %s", (path,), None)
    assert secret not in Formatter(verbatim=True).format(failure)
    new = urlsplit(ada.ok("/v1/calendar", {})["url"]).path
    assert (client.get(path).status_code, client.get(new).status_code) == (404, 200)
    User.objects.filter(pk=ada.user.pk).update(is_active=False)
    assert client.get(new).status_code == 404
    User.objects.filter(pk=ada.user.pk).update(is_active=True)
    ada.send("DELETE", "/v1/calendar")
    assert client.get(new).status_code == 404


@commits
def test_an_earlier_versions_item_gets_its_time_and_keeps_its_text(ada):
    plan(ada, "call mum at 5pm", "look at 3", date="tomorrow")
    import_module("kos.work.migrations.0005_times_from_texts").read_times(apps, None)
    assert timed(ada, "tomorrow") == [("call mum at 5pm", "17:00"), ("look at 3", None)]
    ada.ok("/v1/tools/daily_plan", {"arguments": {"action": "move", "item": "call mum", "to": "6pm"}})
    assert timed(ada, "tomorrow")[0] == ("call mum", "18:00")
