"""Dates and times as an app prints them in its user's language: "10.03.24, 2:05 nachm.", "10 de mar. de 2024"."""

import gettext
import re
import unicodedata
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path

import django.conf

from transfer.readers.context import ReadContext
from transfer.readers.types import BadRecord

NUMERIC_DATE = r"(?<![\d:.])(?:\d{4}[./-] ?\d\d?[./-] ?\d\d?|\d\d?[./-] ?\d\d?[./-] ?(?:\d{4}|\d\d))(?![\d:])"
CLOCK = r"(?<!\d)(\d\d?)[:.](\d\d)(?:[:.](\d\d))?(?!\d)"

_NUMERIC_DATE, _CLOCK = re.compile(NUMERIC_DATE), re.compile(CLOCK)
_EAST_ASIAN_DATE = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")
_WORDED_DATE = re.compile(r"(?:(\d\d?)\.? (?:de )?([^\W\d]{3,})\.?|([^\W\d]{3,})\.? (\d\d?)),? (?:de )?(\d{4})")
_ZONE = re.compile(r" ((?:GMT|UTC)[+-][\d:]+|[A-Z]{3,5})$")
# The middle of each part of the day. On a 12-hour clock, the hour is the nearer of the two that it could be.
_MIDDLES = {
    5.5: "am vorm morgens fm öö sáng ص 上午 早上 清晨 凌晨 午前 오전 дп πμ damanhã damadrugada delamañana",
    12.5: "mittags 中午",
    17.5: "pm nachm em ös chiều م 下午 傍晚 午後 오후 пп μμ datarde delatarde",
    20.5: "abends 晚上 danoite delanoche",
    0.5: "nachts",
}
_MIDDLE_OF = {word: middle for middle, words in _MIDDLES.items() for word in words.split()}
_FILLERS = ("", "kl", "klo", "à", "às", "um", "uhr", "at", "г", "h", "ч", "น")
_MONTHS = "January February March April May June July August September October November December".split()
_LANGUAGES = "de es fr it nl pl pt ru uk cs sv da nb tr id ro".split()


@cache
def _translations() -> list[gettext.NullTranslations]:
    folder = Path(django.conf.__file__).with_name("locale")
    return [gettext.translation("django", folder, [language]) for language in _LANGUAGES]


@lru_cache(maxsize=256)
def _month(word: str) -> int:
    """By the start of its name, in English or in one of Django's translations."""
    found = {number for number, name in enumerate(_MONTHS, 1) if name.lower().startswith(word)} or {
        number
        for number, name in enumerate(_MONTHS, 1)
        for each in _translations()
        for translated in (each.gettext(name), each.pgettext("alt. month", name))
        if translated.lower().startswith(word)
    }
    if len(found) != 1:
        raise BadRecord("Its month is in a language that is not known. Export it in English, or as JSON.")
    return found.pop()


def _with_numeric_date(stamp: str) -> str:
    def in_numbers(date: re.Match[str]) -> str:
        return f"{date[5]}-{_month((date[2] or date[3]).lower())}-{date[1] or date[4]}"

    stamp = re.sub(r"\d", lambda digit: str(int(digit[0])), unicodedata.normalize("NFKC", stamp))
    return _WORDED_DATE.sub(in_numbers, _EAST_ASIAN_DATE.sub(r"\1-\2-\3 ", stamp))


class Stamps:
    """Reads the stamps of one file. `01/02/2024` follows its other dates, or the import asks."""

    def __init__(self, reading: ReadContext) -> None:
        self._reading = reading
        self._days: dict[str, datetime | None] = {}

    def as_printed(self, stamp: str) -> datetime:
        """The time on the clock that it was printed from, with no zone."""
        stamp = _with_numeric_date(stamp)
        date = _NUMERIC_DATE.search(stamp)
        rest = stamp.replace(date[0], " ", 1) if date else ""
        clock = _CLOCK.search(rest)
        if date and date[0] not in self._days:
            self._days[date[0]] = self._reading.strict_time(date[0].replace(" ", ""), UTC)
        if not (date and clock and (day := self._days[date[0]])):
            raise BadRecord("Its time cannot be read.")
        hour, minute, second = (int(each or 0) for each in clock.groups())
        if hour > 23 or max(minute, second) > 59:
            raise BadRecord("Its time cannot be read.")
        words = re.sub(r"[\W\d]", "", rest).lower()
        if hour <= 12 and (middle := _MIDDLE_OF.get(words)):
            hour = min(hour % 12, hour % 12 + 12, key=lambda each: min(abs(each - middle), 24 - abs(each - middle)))
        elif hour <= 12 and words not in _FILLERS:
            self._reading.warn("Its word for morning or afternoon is not known, so times may be 12 hours early.")
        return day.replace(hour=hour, minute=minute, second=second, tzinfo=None)

    def read(self, stamp: str) -> datetime | None:
        """In the zone that it names, or else the user's."""
        stamp = " ".join(stamp.split())
        zone = _ZONE.search(stamp)
        printed = self.as_printed(stamp[: zone.start()] if zone else stamp)
        if zone:
            try:
                return self._reading.strict_time(f"{printed} {zone[1]}")
            except BadRecord:
                self._reading.warn(f"The time zone {zone[1]} is not known, so yours was used.")
        return self._reading.strict_time(str(printed))
