"""The plan as a calendar that a phone can subscribe to. The address is the secret, and only its hash is stored."""

import secrets
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.http import Http404
from django.utils import timezone

from accounts.keys import digest_of
from accounts.models import User
from core.crypto import hmac_hex
from kos.work.agenda import open_lines
from kos.work.models import CalendarFeed
from kos.work.reminders import due_at

_LENGTH = timedelta(minutes=15)
_REFRESH = timedelta(minutes=15)


def create_feed(*, user: User) -> tuple[CalendarFeed, str]:
    """Returns the feed and its path. Any earlier address stops working."""
    if user.key_limits:
        raise PermissionDenied("A key that has limits cannot make a calendar address, which would have none.")
    secret = f"rcal_{secrets.token_urlsafe(32)}"  # the log's formatter knows this prefix
    fields = {"digest": digest_of(secret), "created_at": timezone.now()}
    return CalendarFeed.objects.update_or_create(user=user, defaults=fields)[0], f"/calendar/{secret}.ics"


def revoke_feed(*, user: User) -> None:
    CalendarFeed.objects.filter(user=user).delete()


def owner_of(secret: str) -> User:
    feeds = CalendarFeed.objects.filter(digest=digest_of(secret), user__is_active=True)
    if feed := feeds.select_related("user").first():
        return feed.user
    raise Http404("There is no such calendar.")


def calendar_of(user: User) -> bytes:
    """The open items. One that has no time, or is carried over, lasts all day and has no alarm."""
    from icalendar import Alarm, Calendar, Event, vDuration

    calendar, now = Calendar(), timezone.now()
    calendar.add("prodid", "-//Recollect//Plan//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", "Recollect")
    calendar.add("refresh-interval", vDuration(_REFRESH), parameters={"VALUE": "DURATION"})
    calendar.add("x-published-ttl", vDuration(_REFRESH).to_ical().decode())
    for line in open_lines(user):
        item, event = line.rows[0], Event()
        event.add("uid", hmac_hex("recollect.calendar", line.id)[:32])
        event.add("dtstamp", now)
        event.add("transp", "TRANSPARENT")  # a task does not make its owner busy
        if line.time_on_day is None:
            event.add("summary", line.label)
            event.add("dtstart", line.day)
            event.add("dtend", line.day + timedelta(1))
        else:
            event.add("summary", line.text)
            event.add("dtstart", due_at(user, item))
            event.add("dtend", due_at(user, item) + _LENGTH)
            alarm = Alarm()
            alarm.add("action", "DISPLAY")
            alarm.add("description", line.text)
            alarm.add("trigger", timedelta())
            event.add_component(alarm)
        calendar.add_component(event)
    return calendar.to_ical()
