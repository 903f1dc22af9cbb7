"""Turns a prompt or a reply into what may be stored: the speaker's own words, without credentials."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from core.crypto import keyed_hash
from nlp.secrets.detector import Span

CONTEXT_TAG = "recollect-context"
MASK = "[masked]"

# What we gave the agent, and what agents themselves put into a prompt.
_TAGS = f"{CONTEXT_TAG} system-reminder task-notification ide_opened_file ide_selection local-command-stdout".split()
_INJECTED = re.compile(rf"<({'|'.join(_TAGS)})>(?:(?!<\1>).)*?</\1>", re.DOTALL)
_LISTED_MEMORY = re.compile(r"^[> \t]*- \[mem_\w+\] \(.*\n?(?:\| .*\n?)*", re.MULTILINE)
_WORDS = [re.compile(each) for each in (r"[^\s\"'`]+", r"[^\s\"'`=:,;()]*[^\s\"'`=:,;().?]", r"[\w+/-]+=*", r"[\w-]+")]
_SHORTEST = 6


@dataclass(frozen=True)
class Captured:
    text: str
    fingerprints: frozenset[str]  # of the credentials that were masked in it


def _fingerprint(session: str, value: str) -> str:
    return keyed_hash("credential", session, value)[:10]


def _repeats(text: str, session: str, fingerprints: Collection[str]) -> Iterator[Span]:
    """A key that was pasted with its name comes back without it: "I have put 3f9a… into the file"."""
    found = [each for pattern in _WORDS for each in pattern.finditer(text) if _is_distinctive(each[0])]
    known = {word for word in {each[0] for each in found} if _fingerprint(session, word) in fingerprints}
    return (each.span() for each in found if each[0] in known)


def _is_distinctive(value: str) -> bool:
    """A password such as "postgres" is an ordinary word everywhere else."""
    return len(value) >= _SHORTEST and not (value.isalpha() and value[1:].islower())


def capture(text: str, session: str, earlier: Collection[str]) -> Captured:
    """`earlier` are the fingerprints from the session so far."""
    from nlp.secrets.credentials import find_credentials  # detect-secrets loads `requests`

    text = _LISTED_MEMORY.sub("", _INJECTED.sub("", text)).strip()
    spans = find_credentials(text)
    values = {text[start:end] for start, end in spans}
    own = frozenset(_fingerprint(session, value) for value in values if _is_distinctive(value))
    if own or earlier:
        spans += _repeats(text, session, own.union(earlier))
    parts, done = list[str](), 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return Captured("".join([*parts, text[done:]]), own)
