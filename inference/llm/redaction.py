"""Keeps secrets from a model unless the user asks for them. Every request to a model passes `redact_messages`."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from nlp.secrets.detector import Secret, Span, find_secrets
from nlp.secrets.requests import asked_for

_MARKER = re.compile(r"\[secret \d+ withheld\]")
_TOO_COMMON = re.compile(r".{0,3}|(?:19|20)\d\d")  # values too common to redact everywhere


@dataclass(frozen=True, repr=False)
class Disclosure:
    """What one request lets a model see. The default withholds every secret."""

    request: str = ""  # the user's words, which are sent as they are
    previous: str = ""  # their message before, for "and the gate?"
    known: Sequence[Secret] = ()  # from the store, so that a value is recognised where nothing names it
    instructions: str = ""  # the client's exempt system prompt, also sent as it is
    untouched: frozenset[str] = field(default_factory=frozenset)  # whole messages that the client sent itself


_WITHHOLD_ALL = Disclosure()
_current = ContextVar("disclosure", default=_WITHHOLD_ALL)


@contextmanager
def disclosing(disclosure: Disclosure) -> Iterator[None]:
    """Applies to the model calls that this thread or task makes inside the block."""
    token = _current.set(disclosure)
    try:
        yield
    finally:
        _current.reset(token)


def has_redaction_marker(text: str) -> bool:
    return bool(_MARKER.search(text))


def _spans_to_redact(text: str, disclosure: Disclosure) -> list[Span]:
    found = find_secrets(text)
    every = [*found, *disclosure.known]
    if not every:
        return []
    allowed = asked_for(disclosure.request, disclosure.previous, every)
    shown = {secret.value for secret in allowed}
    spans = [(secret.start, secret.end) for secret in found if secret not in allowed and secret.value not in shown]
    for value in {secret.value.rstrip("!") for secret in every if secret.value not in shown}:
        if value in text and not _TOO_COMMON.fullmatch(value):
            spans += [each.span() for each in re.finditer(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text)]
    exempt = [(secret.start, secret.end) for secret in found if secret in allowed]
    for words in filter(None, (disclosure.request, disclosure.instructions)):
        if (start := text.rfind(words)) >= 0:
            exempt.append((start, start + len(words)))
    return sorted((a, b) for a, b in spans if not any(start <= a and b <= end for start, end in exempt))


def redact_texts(texts: Sequence[str], disclosure: Disclosure) -> list[str]:
    """The texts are scanned together, since a question in one may be answered in the next."""
    read = [n for n, text in enumerate(texts) if text not in disclosure.untouched]
    whole = "\n".join(texts[n] for n in read)
    starts = [0, *accumulate(len(texts[n]) + 1 for n in read)]
    merged: list[list[int]] = []
    for start, end in _spans_to_redact(whole, disclosure):
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    numbers = {value: n for n, value in enumerate(dict.fromkeys(whole[a:b] for a, b in merged), 1)}
    redacted = list(texts)
    for start, end in reversed(merged):
        position = bisect_right(starts, start) - 1
        text, offset = redacted[read[position]], starts[position]
        rest = text[end - offset :] if end < starts[position + 1] else ""
        redacted[read[position]] = f"{text[: start - offset]}[secret {numbers[whole[start:end]]} withheld]{rest}"
    return redacted


def _map_strings(value: Any, change: Callable[[str], str], keys: tuple[str, ...] | None) -> Any:
    if isinstance(value, dict):
        return {k: _map_strings(v, change, keys) if keys is None or k in keys else v for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(each, change, keys) for each in value]
    return change(value) if isinstance(value, str) else value


def strings_in(value: Any, keys: tuple[str, ...] | None = None) -> list[str]:
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    _map_strings(value, collect, keys)
    return texts


def redact_json(value: Any, disclosure: Disclosure, keys: tuple[str, ...] | None = None) -> Any:
    """Redacts every string in the value, or only those under `keys`."""
    redacted = iter(redact_texts(strings_in(value, keys), disclosure))
    return _map_strings(value, lambda _: next(redacted), keys)


def redact_messages(messages: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return redact_json(list(messages), _current.get(), keys=("content", "text", "reasoning_content", "reasoning"))
