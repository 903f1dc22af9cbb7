"""Keeps what was read from the database for a moment, so that asking for every message costs nothing."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from django.db import connection

_Value = TypeVar("_Value")


class Recent(Generic[_Value]):
    def __init__(self, read: Callable[[], _Value], seconds: float) -> None:
        self._read, self._seconds = read, seconds
        self._kept: tuple[float, _Value] | None = None

    def get(self, *, now: bool = False) -> _Value:
        if connection.in_atomic_block:  # a transaction sees its own changes, which may yet be rolled back
            return self._read()
        kept, moment = self._kept, time.monotonic()
        if now or kept is None or moment >= kept[0]:
            kept = self._kept = (moment + self._seconds, self._read())
        return kept[1]

    def expire(self, **_signal: object) -> None:
        self._kept = None
