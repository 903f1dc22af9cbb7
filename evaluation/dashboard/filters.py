"""The dashboard's filters: whose requests it shows and for which period, and URLs that preserve them."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from django.db import connection
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.dateformat import format as written

from accounts.models import User

PRESETS = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "90d": "90 days", "all": "All"}
DEFAULT_PRESET = "30d"
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
_MAX_STEPS = 100


@dataclass(frozen=True)
class Step:
    """One bar of a chart over time."""

    start: datetime
    label: str
    query: dict[str, Any]  # URL parameters that select only this step


@dataclass(frozen=True)
class Period:
    """Starts and ends on whole hours in `zone`, and so on the quarter-hour boundaries that the tallies use."""

    since: datetime
    until: datetime  # exclusive
    zone: ZoneInfo
    query: dict[str, Any]

    @property
    def first_day(self) -> date:
        return self.since.astimezone(self.zone).date()

    @property
    def last_day(self) -> date:
        return (self.until - HOUR / 4).astimezone(self.zone).date()

    @property
    def is_hourly(self) -> bool:
        return self.until - self.since <= 2 * DAY + HOUR

    @property
    def stride(self) -> int:
        """In days: one, or whole weeks."""
        days = (self.last_day - self.first_day).days + 1
        return 1 if days <= _MAX_STEPS else 7 * -(-days // (7 * _MAX_STEPS))

    @property
    def unit(self) -> str:
        return "Hour" if self.is_hourly else "Day" if self.stride == 1 else f"{self.stride} days from"

    @cached_property
    def steps(self) -> list[Step]:
        if self.is_hourly:
            hours = (self.since + n * HOUR for n in range(-((self.since - self.until) // HOUR)))
            return [
                Step(at, written(at.astimezone(self.zone), "j M, H:i"), {"hour": int(at.timestamp())}) for at in hours
            ]
        end, form = self.last_day + DAY, "j M" if self.stride == 1 else "j M Y"
        days = [self.first_day + n * DAY for n in range(0, (end - self.first_day).days, self.stride)]
        return [
            Step(_midnight(day, self.zone), written(day, form), {"date_from": day, "date_to": following - DAY})
            for day, following in pairwise([*days, end])
        ]


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def between(first: date, last: date, zone: ZoneInfo, query: dict[str, Any]) -> Period:
    return Period(_midnight(first, zone), _midnight(last + DAY, zone), zone, query)


def hour_from(timestamp: int, zone: ZoneInfo) -> Period:
    start = datetime.fromtimestamp(timestamp - timestamp % 900, UTC)
    return Period(start, start + HOUR, zone, {"hour": timestamp})


def preset(name: str, zone: ZoneInfo, earliest: datetime | None) -> Period:
    now = timezone.now().astimezone(zone)
    if name == "24h":
        until = now.replace(minute=0, second=0, microsecond=0).astimezone(UTC) + HOUR
        return Period(until - DAY, until, zone, {"period": name})
    first = (earliest or now).astimezone(zone).date() if name == "all" else now.date() - (int(name[:-1]) - 1) * DAY
    return between(min(first, now.date()), now.date(), zone, {"period": name})


@dataclass(frozen=True)
class Filters:
    viewer: User
    owner: User | None  # whose requests are shown; None for everyone's
    period: Period

    @property
    def whose(self) -> dict[str, str]:
        return {"whose": "mine"} if self.owner and self.viewer.is_staff else {}

    @property
    def condition(self) -> Q:
        """For a model that has `created_at` and `user`."""
        period = Q(created_at__gte=self.period.since, created_at__lt=self.period.until)
        return period & Q(user=self.owner) if self.owner else period

    def query(self, sql: str, **parameters: Any) -> list[tuple]:
        """The SQL may also use the parameters `user`, `since`, `until` and `starts`."""
        period, user = self.period, self.owner.pk if self.owner else None
        own = {"user": user, "since": period.since, "until": period.until, "starts": [s.start for s in period.steps]}
        with connection.cursor() as cursor:
            cursor.execute(sql, own | parameters)
            return cursor.fetchall()

    def url(self, name: str, step: Step | None = None, **query: Any) -> str:
        return f"{reverse(name)}?{urlencode((step or self.period).query | self.whose | query)}"

    def traces_url(self, step: Step | None = None, **query: Any) -> str:
        return self.url("dashboard-traces", step, **query)
