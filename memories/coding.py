"""What is stored of a coding session, from its hooks or its log: each speaker's own words, without credentials."""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from core.crypto import keyed_hash
from memories.profile.clauses import CODING_KEY
from nlp.secrets.detector import Span

CONTEXT_TAG = "recollect-context"
MASK = "[masked]"
MASKED_KEY = "masked"  # in a message's metadata: the fingerprints of its credentials

# What we gave the agent, and what agents themselves put into a prompt.
_TAGS = f"{CONTEXT_TAG} system-reminder task-notification ide_opened_file ide_selection local-command-stdout".split()
_INJECTED = re.compile(rf"<({'|'.join(_TAGS)})>(?:(?!<\1>).)*?</\1>", re.DOTALL)
_LISTED_MEMORY = re.compile(r"^[> \t]*- \[mem_\w+\] \(.*\n?(?:\| .*\n?)*", re.MULTILINE)
_WORDS = [re.compile(each) for each in (r"[^\s\"'`]+", r"[^\s\"'`=:,;()]*[^\s\"'`=:,;().?]", r"[\w+/-]+=*", r"[\w-]+")]
_SHORTEST = 6
_MAX_FINGERPRINTS = 200


@dataclass(frozen=True)
class Captured:
    text: str
    fingerprints: frozenset[str]  # of the credentials that were masked in it

    def metadata(self, session: str) -> dict[str, Any]:
        masked = {MASKED_KEY: sorted(self.fingerprints)[:_MAX_FINGERPRINTS]} if self.fingerprints else {}
        return {CODING_KEY: session, **masked}


def workspace_for(project: str) -> str:
    """The name that the hook's script gives a project. That script runs alone, and so has its own copy of this."""
    name = project.replace("\\", "/").rstrip("/").rpartition("/")[2].encode(errors="replace").decode()
    return f"{name[:60].strip() or 'project'}-{hashlib.sha256(ascii(project).encode()).hexdigest()[:8]}"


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
