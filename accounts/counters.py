"""Fixed-window counters that all processes share. A window opens at its first use."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import F
from django.utils import timezone

from accounts.models import Counter
from core.redis.connection import attempt, prefix

# A single upsert, so that concurrent requests are all counted.
_ADD_SQL = """
    INSERT INTO accounts_counter AS c (name, used, ends_at) VALUES (%(name)s, %(amount)s, %(end)s)
    ON CONFLICT (name) DO UPDATE SET
        used = CASE WHEN c.ends_at > %(now)s THEN c.used ELSE 0 END + excluded.used,
        ends_at = CASE WHEN c.ends_at > %(now)s THEN c.ends_at ELSE excluded.ends_at END
    RETURNING used, ends_at
"""


@dataclass(frozen=True)
class Count:
    used: int
    ends_at: datetime

    @property
    def seconds_left(self) -> int:
        return max(1, math.ceil((self.ends_at - timezone.now()).total_seconds()))


def add(*, name: str, window: timedelta, amount: int = 1) -> Count:
    now = timezone.now()
    with connection.cursor() as cursor:
        cursor.execute(_ADD_SQL, {"name": name, "amount": amount, "now": now, "end": now + window})
        return Count(*cursor.fetchone())


def add_volatile(*, name: str, window: timedelta) -> Count:
    """For a count that may be lost. Uses Redis to avoid a disk write, and PostgreSQL if Redis is unavailable."""

    def count(redis: Any) -> Count:
        key = f"{prefix()}:count:{name}"
        _, used, left = redis.pipeline().set(key, 0, px=window, nx=True).incr(key).pttl(key).execute()
        return Count(used, timezone.now() + timedelta(milliseconds=left))

    return attempt(count) or add(name=name, window=window)


def read(name: str) -> Count:
    now = timezone.now()
    found = Counter.objects.filter(name=name, ends_at__gt=now).values_list("used", "ends_at").first()
    return Count(*found) if found else Count(0, now)


def decrement(*, names: list[str]) -> None:
    Counter.objects.filter(name__in=names, used__gt=0).update(used=F("used") - 1)


def reset(*, name: str) -> None:
    Counter.objects.filter(name=name).delete()


def delete_expired() -> None:
    Counter.objects.filter(ends_at__lte=timezone.now()).delete()
