"""Extracts the workspace and the dates from a question.

Each is replaced by a comma, so that the words on either side are not read as one topic.
"""

import re
from datetime import datetime, timedelta

from accounts.access import Scope
from memories.selectors import Filters
from nlp.dates import EARLIEST, LATEST, find_period
from nlp.english import MONTHS
from routing.grammar.words import ABOUT, FILLER, pattern

_IN = r"\b(?:in|from|under|within|inside|to) (?:(?:my|the|our) )?+"
_NAME = r"[\w./@+-]*\w"
_NOT_A_NAME = r"(?!(?:this|that|an?|any|each|every|which|all|your|current|same|other|per|in|from|my|the)\b)"
_WORKSPACE = pattern(
    rf'{_IN}(?:workspace (?:called |named )?(?P<after>"[^"]+"|(?!(?:{FILLER}|{ABOUT}|on)(?: |$)){_NAME})'
    rf'|(?P<before>"[^"]+"|{_NOT_A_NAME}{_NAME}(?: {_NOT_A_NAME}{_NAME})?) workspace\b)'
)
_FOR_A_DATE = pattern(rf"\bfor(?= (?:{'|'.join(MONTHS)}|(?:19|20)\d\d)$)")
_ENDS_IN_ABOUT = pattern(rf"\b(?:{ABOUT}) (?:the )?$")
_DATE_PREPOSITION = pattern(r"\b(?:for|dated) $")


def split_workspace(text: str, scope: Scope) -> tuple[str, str | None]:
    """The text without its mention of a workspace ("in my coding workspace"), and that workspace."""
    for name in _names_in(text, scope):
        known = re.escape(name)
        if found := re.search(rf"(?i){_IN}(?:{known} workspace|workspace {known})(?![\w/-])", text):
            return _cut(text, *found.span()), name
    if found := _WORKSPACE.search(text):
        return _cut(text, *found.span()), (found["after"] or found["before"]).strip('"')
    return text, None


def split_bare_workspace(text: str, scope: Scope) -> tuple[str, str | None]:
    """In "notes in coding about Python", coding is a workspace if the user has one of that name."""
    for name in _names_in(text, scope):
        mention = rf"(?i)\bin (?:my |the )?{re.escape(name)}(?= ?,|$| (?:{FILLER}|{ABOUT}|on)\b)"
        if found := re.search(mention, text):
            return _cut(text, *found.span()), name
    return text, None


def split_period(text: str, now: datetime) -> tuple[str, Filters]:
    dated = _FOR_A_DATE.sub("in", text)
    period = find_period(dated, now)
    if period is None:
        return text, Filters()
    before, after = dated[: period.span[0]], dated[period.span[1] :].removeprefix("'s")
    # In "notes about March 2020", and inside quotes, the date is the topic.
    if before.count('"') % 2 or _ENDS_IN_ABOUT.search(before):
        return text, Filters()
    start = period.start if period.start > EARLIEST else None
    end = period.end - timedelta(microseconds=1) if period.end < LATEST else None
    return f"{_DATE_PREPOSITION.sub('', before)} , {after}", Filters(date_from=start, date_to=end)


def _names_in(text: str, scope: Scope) -> list[str]:
    return sorted((name for name in scope.names.values() if name.lower() in text.lower()), key=len, reverse=True)


def _cut(text: str, start: int, end: int) -> str:
    return f"{text[:start].rstrip()} , {text[end:].lstrip()}"
