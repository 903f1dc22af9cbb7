"""Decides which secrets a request asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nlp.secrets.detector import Secret, find_secrets
from nlp.secrets.labels import Kind, Label, find_labels, subject_words

_MAX_LENGTH = 600  # characters at each end; the middle of a pasted text asks for nothing
_TYPED_IN = {Kind.PASSWORD, Kind.PIN, Kind.CODE}  # people use these names for one another
# Speaks of a secret without needing its value.
_ABOUT_IT_BEFORE = re.compile(
    r"\b(?:(?:an?|each|every|any|strong|good|secure)(?: [\w-]+){0,2}"
    r"|(?:chang(?:e|ing)|reset(?:ting)?|rotate|update|choose|pick|generate|create|hash|protect|store|revoke|forget|"
    r"delete|hide|fix|debug|refactor|review|without|except|leave out|omit|(?:not|\w+n['’]t|never) \w+(?: me)?)"
    r"(?: (?:the|my|our|your))?(?: [\w'’-]+){0,2}) $",
    re.IGNORECASE,
)
_ABOUT_IT_AFTER = re.compile(
    r" (?:managers?|polic(?:y|ies)|reset|hash\w*|fields?|rules|strength|security|generator|protect\w*|review|style"
    r"|screen|problems?|issues?|prompt|box|page"
    r"|(?:is |are )?(?:too|not|expired|expires?)|keeps|does ?n)",
    re.IGNORECASE,
)
_OWN = re.compile(r"\b(?:my|our|the|all)\b(?: [\w'’-]+){0,2} $", re.IGNORECASE)
_WHAT_IS = re.compile(r"\b(?:what(?:['’]?s| is| was)|tell me|remind me of) (?:the|my|our) $", re.IGNORECASE)
_GETTING_IN = re.compile(
    r"\b(?:how (?:do|can|does|would) \w+|what do (?:i|we) (?:type|enter|need)\b.{0,20}?) "
    r"(?:get (?:on|in|through)(?:to)?|connect|join|log ?in|sign in|unlock|open|disarm)\b([^.?!\n]{1,60})",
    re.IGNORECASE,
)
_TYPING = re.compile(r"\bwhat (?:do|should) (?:i|we) (?:type|enter|punch in)\b", re.IGNORECASE)
_NUMBER_OF = re.compile(r"\b(?:my|our|the) ((?:\w+ ){1,2})number\b", re.IGNORECASE)
_ANOTHER = re.compile(r"\W*(?:and|what about|how about)\b(.{1,40})", re.IGNORECASE)
_AGAIN = re.compile(r"\b(?:repeat|spell|say) (?:it|that)\b|\b(?:it|that) again\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Wanted:
    kinds: frozenset[Kind]
    subject: frozenset[str]
    context: frozenset[str] = frozenset()
    named: Kind | None = None  # set if the name alone is a clear request, as in "What's my PIN?"
    wants_all: bool = False


def _kinds(kind: Kind) -> frozenset[Kind]:
    return frozenset(_TYPED_IN if kind in _TYPED_IN else {kind})


def _wanted_by(request: str, label: Label) -> _Wanted | None:
    before = request[max(label.start - 80, 0) : label.start]
    is_plural = request[label.start : label.end].lower().endswith(("words", "codes", "pins", "keys", "numbers"))
    if _ABOUT_IT_BEFORE.search(before) or _ABOUT_IT_AFTER.match(request, label.qualified_end):
        return None
    if is_plural and not _OWN.search(before) and len(request.split()) > 3:
        return None
    is_clear = not label.is_vague or (_WHAT_IS.search(before) and len(request[label.end :].split()) <= 1)
    if label.is_vague and label.kind in (Kind.CARD, Kind.ACCOUNT) and not is_clear:
        return None  # "my bank account is overdrawn"
    context = subject_words(request[: label.start] + " " + request[label.end :]) if is_clear else frozenset()
    return _Wanted(_kinds(label.kind), label.subject, context, label.kind if is_clear else None, is_plural)


def _read(request: str) -> list[_Wanted]:
    if len(request) > 2 * _MAX_LENGTH:
        request = f"{request[:_MAX_LENGTH]}\n{request[-_MAX_LENGTH:]}"
    told = [(secret.kind, secret.subject) for secret in find_secrets(request)]  # telling one asks for none
    labels = [label for label in find_labels(request) if (label.kind, label.subject) not in told]
    wanted = [each for label in labels if (each := _wanted_by(request, label))]
    wanted += [_Wanted(frozenset(_TYPED_IN), subject_words(way[1])) for way in _GETTING_IN.finditer(request)]
    if _TYPING.search(request):
        wanted.append(_Wanted(frozenset(_TYPED_IN), frozenset(), subject_words(request)))
    numbers = frozenset({Kind.CARD, Kind.ACCOUNT})
    return wanted + [_Wanted(numbers, subject_words(found[1])) for found in _NUMBER_OF.finditer(request)]


def _fit(wanted: _Wanted, secret: Secret) -> float:
    """0 if it is not the one."""
    if secret.kind not in wanted.kinds:
        return 0
    is_named = secret.kind == wanted.named
    if wanted.subject and secret.subject:
        is_same = wanted.subject <= secret.subject or secret.subject <= wanted.subject  # not garage door for front door
        return 3 + len(wanted.subject & secret.subject) + is_named / 2 if is_same else 0
    if wanted.wants_all and is_named and not wanted.subject:
        return 1
    if wanted.subject & secret.context or wanted.context & secret.subject:
        return 3 + is_named / 2
    return is_named * (1 if secret.subject else 2)


def asked_for(request: str, previous: str, secrets: Sequence[Secret]) -> set[Secret]:
    """For each secret that the request names, those that fit best. `previous` is the user's message before it."""
    wanted = _read(request)
    if not wanted and len(request) < 80:
        if _AGAIN.search(request):
            wanted = _read(previous)
        elif another := _ANOTHER.fullmatch(request):
            subject = subject_words(another[1])
            wanted = [replace(each, subject=subject, context=frozenset(), named=None) for each in _read(previous)]
    chosen = set()
    for each in wanted:
        fits = {secret: _fit(each, secret) for secret in secrets}
        best = max(fits.values(), default=0)
        chosen |= {secret for secret, fit in fits.items() if fit == best > 0}
    return chosen
