"""Finds what the user told of a day in passing, as in "dinner with Priya tomorrow", and never put on its plan."""

import re
from collections.abc import Collection, Iterator
from datetime import date, timedelta

from django.db.models import Q

from accounts.access import Scope
from kos.work.days import DAY_WORDS, read_day
from kos.work.times import without_time
from memories.documents import is_first_hand
from memories.models import MemoryType
from memories.profile.clauses import CODING_KEY, own_workspace_ids
from memories.retrieval.pipeline import Hit
from memories.selectors import visible_memories
from memories.statements import fiction
from nlp.dates import midnight
from nlp.english import IRREGULAR, STOP_WORDS, WEEKDAYS
from nlp.relative_dates import TOMORROW
from nlp.sentences import own_sentences
from nlp.terms import words

_MAX_SEARCHED, _MAX_READ, _MAX_TOLD = 3000, 150, 12  # messages, the newest
_MAX_LENGTH, _SHORT = 2000, 200  # characters
_NEAR = timedelta(32)  # from further away, a day is named by its date
_DAY = re.compile(rf"\b{DAY_WORDS}", re.IGNORECASE)
_STRETCH = re.compile(r"^(?:(?:on|the) )*(?:(?:this|next|end of.*) (?:week|month|year)|in [a-z]+)$")
_ARRANGED = frozenset("got booked planned scheduled rescheduled moved arranged invited supposed".split())
_ASKING = frozenset(
    """what whats what's when where which who why how is are am do does did can could should shall would will any
    anything show tell give write draft suggest recommend help remind""".split()
)


def is_past(text: str) -> bool:
    verbs = (word for word in words(text) if word not in _ARRANGED)
    return any(word in IRREGULAR or (len(word) > 4 and word.endswith("ed") and word[-3] != "e") for word in verbs)


def _phrases(text: str, today: date) -> Iterator[tuple[str, date, str, str]]:
    """In each run of words that may name a day, the longest that do. With the text before and after them."""
    for run in _DAY.finditer(text):
        own = list(re.compile(r"[^\s,]+").finditer(text, *run.span()))
        spans = [(first.start(), last.end()) for n, first in enumerate(own) for last in own[n:]]
        for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
            if day := read_day(text[start:end], today):
                yield text[start:end].lower(), day, text[:start], text[end:]
                break


def days_ahead(sentence: str, today: date) -> list[date]:
    """The days that it names, from the day on which it was said."""
    found = []
    for phrase, day, before, after in _phrases(sentence, today):
        following = next(iter(words(after)), "")
        is_timed = without_time(f". {after}") != " ".join(f". {after}".split()).strip(" ,")
        is_a_word = phrase.removeprefix("the ") in ("sat", "sun") and not is_timed
        is_a_place = re.fullmatch(r"(?:on )?(?:the )?\d+\w\w", phrase) and following and following not in STOP_WORDS
        is_surely_ahead = re.search(rf"{TOMORROW}|next|\d{{4}}", phrase) or before.lower().endswith(" for ")
        is_over = day < today or (not is_surely_ahead and is_past(f"{before} {after}"))
        if not (is_over or is_a_word or (is_a_place and not is_timed) or _STRETCH.match(phrase)):
            found += [day, day + timedelta(1)] if phrase.endswith("weekend") and day.weekday() == 5 else [day]
    return found


def _tells_of(sentence: str, said: date, days: Collection[date]) -> bool:
    if "?" in sentence or next(iter(words(sentence)), "") in _ASKING:
        return False
    # "Tired today" is no engagement.
    is_for_later = without_time(sentence) != sentence.strip(" ,") or re.search(r"(?i)night|nite|evening", sentence)
    return any(day in days and (day > said or is_for_later) for day in days_ahead(sentence, said))


def _may_name(days: Collection[date], scope: Scope) -> Q:
    """A rough test, which spares reading most messages."""
    weekdays = "|".join({WEEKDAYS[day.weekday()][:3] for day in days})
    dates = "|".join({rf"{day:%b}|{day:%m-%d}|{day.day}/" for day in days})
    near = rf"\m({weekdays}|week|wknd|fortnight|days|{TOMORROW}|to(day|ni)|2(day|ni)|tdy|this|\d+(st|nd|rd|th))"
    is_recent = Q(timestamp__gte=midnight(min(days) - _NEAR, scope.user.zone))
    numbers = "|".join({str(day.day) for day in days})
    is_dated = Q(content__iregex=rf"\m({dates})") & Q(content__regex=rf"\m0?({numbers})")
    return (is_recent & Q(content__iregex=near)) | is_dated


def told_for(scope: Scope, days: Collection[date]) -> list[Hit]:
    """The user's own words that nothing has replaced, oldest first."""
    if not days:
        return []
    said = visible_memories(scope).filter(
        Q(role="user") | Q(role=None),
        ~Q(metadata__has_key=CODING_KEY),
        workspace__in=own_workspace_ids(scope),
        type__in=(MemoryType.MESSAGE, MemoryType.NOTE),
        indexed=True,
        speaker=None,
    )
    newest = said.order_by("-timestamp").values("pk")[:_MAX_SEARCHED]
    likely = said.filter(_may_name(days, scope), pk__in=newest, superseded_by=None, length__lte=_MAX_LENGTH)
    hits = []
    for memory in filter(is_first_hand, likely.order_by("-timestamp", "-pk")[:_MAX_READ]):
        then = memory.timestamp.astimezone(scope.user.zone).date()
        sentences = (each.text for each in own_sentences(memory.content) if not each.scripted)
        if own := [each for each in sentences if _tells_of(each, then, days)]:
            hits.append(Hit(memory, memory.content.strip() if memory.length <= _SHORT else " … ".join(own)))
    played = fiction.among({hit.memory for hit in hits}) if hits else ()
    return [hit for hit in hits if hit.memory.pk not in played][:_MAX_TOLD][::-1]
