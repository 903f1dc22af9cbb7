"""Finds the credentials in text about code: by detect-secrets' detectors, and by the names that `detector` knows.

What is found here is masked for good, so unlike `detector`, it must leave hashes, paths and source code alone.
Only the library's patterns are used. Its scanner has process-wide settings, and tries keys out over the network.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.artifactory import ArtifactoryDetector
from detect_secrets.plugins.base import RegexBasedDetector
from detect_secrets.plugins.basic_auth import BasicAuthDetector
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
from detect_secrets.plugins.ip_public import IPPublicDetector
from detect_secrets.plugins.keyword import QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP
from detect_secrets.plugins.private_key import PrivateKeyDetector

from nlp.secrets.detector import Span, find_by_format, find_secrets
from nlp.secrets.labels import Kind
from nlp.secrets.source_code import CODE, FIELD_NAME, HASH, IDENTIFIER, is_code

_KINDS = (Kind.PASSWORD, Kind.KEY, Kind.PHRASE)  # in code, a "pin" or a card number is seldom one
# An address is no credential, and the other three are read in their own way below.
_NOT_TOKENS = (IPPublicDetector, PrivateKeyDetector, BasicAuthDetector, ArtifactoryDetector)
_DETECTORS: list[type] = [*get_mapping_from_secret_type_to_class().values()]
_TOKENS = [
    pattern
    for each in _DETECTORS
    if issubclass(each, RegexBasedDetector) and each not in _NOT_TOKENS
    for pattern in each().denylist
]
_WINDOW, _OVERLAP = 1000, 300  # characters; on a long line, some of the library's patterns take quadratic time
_SHORTEST_TOKEN = 16
_REST_OF_TOKEN = re.compile(r"[\w+/=-]*", re.ASCII)
_LONG_WORD = re.compile(r"\b\w{100,}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12}")
_UNBROKEN = re.compile(r"[^\s\"'`]*")

_KEY_HEADER = re.compile(
    "|".join([*(each.pattern for each in PrivateKeyDetector.denylist), "BEGIN ENCRYPTED PRIVATE KEY", "PuTTY-User-Key"])
)
_KEY_FOOTER = re.compile(r"-{4,5} ?END ")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{12,}")
_KEY_GAP = 160  # characters; a key may open with a comment, or name its cipher
_IN_COMMANDS = re.compile(
    r"(?i:authorization[\"']?[:=] ?[\"']?(?:basic|token) )([\w+/=.-]{12,})"
    r"|\bcurl\b[^\n]{0,200}? (?:-u|--user)[ =]?[\"']?[^\s:]{0,100}:(?![$<{])([^\s\"']+)"
    r"|(?:PASSWORD|PASSWD|_PASS|_PWD|SECRET|TOKEN|(?:API|ACCESS|SECRET|PRIVATE|ENCRYPTION|SIGNING)_?KEY)="
    r"(?![\"']?(?:\$[{(A-Z_]{2}|[<{/~]|\.\.\.))(?:\"([^\"\n]{4,})\"|'([^'\n]{4,})'|([^\s\"'`]{3,}[^\s\"'`,.;)]))"
    r"|\bmysql\w*\b[^\n]{0,200}? -p[\"']?(?![$<{])([^\s\"']+)"
)

_ENTROPY = Base64HighEntropyString(limit=4.2)  # a hexadecimal hash has at most 4 bits a character
_BARE = re.compile(r"(?<![\w+/-])[\w+/-]{32,}+={0,2}(?![\w+/-])", re.ASCII)
_OF_A_HASH = re.compile(
    r"(?:\b(?:sha-?\d+|md5|h1|integrity|checksum|digest|hash|etag|fingerprint|base64|id)\b|_id|ssh-\w+)\W{0,4}$", re.I
)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_MIXED = 0.45  # share of neighbouring characters that differ in kind: 0.6 in a random key, far less in a name

_PARAMETER = re.compile(r"[?&][\w-]+=$")


def _windows(text: str) -> Iterator[tuple[int, str]]:
    for line in re.finditer(r"[^\n]{8,}", text):
        for start in range(line.start(), max(line.end() - _OVERLAP, line.start() + 1), _WINDOW - _OVERLAP):
            yield start, text[start : min(start + _WINDOW, line.end())]


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _by_library(text: str) -> Iterator[Span]:
    for offset, line in _windows(text):
        for found in (each for pattern in _TOKENS for each in pattern.finditer(line)):
            # A group holds either the secret or just a prefix, and some patterns stop short of the token's end.
            start, end = found.span(1 if found.re.groups and len(found[1] or "") >= _SHORTEST_TOKEN else 0)
            end = min(end, _end_of(_UNBROKEN, line, start))
            if _LONG_RUN.search(line, start, end) or not IDENTIFIER.fullmatch(line, start, end):
                yield offset + start, _end_of(_REST_OF_TOKEN, text, offset + end)
        for found in (each for pattern in ArtifactoryDetector.denylist for each in pattern.finditer(line)):
            if not (token := found[0].strip(' \t=:"')).isupper():  # "APACHECONFIG"
                yield offset + line.index(token), offset + line.index(token) + len(token)
        for found in (each for pattern in BasicAuthDetector.denylist for each in pattern.finditer(line)):
            if not found[1].startswith(("<", "{")):
                yield offset + found.start(1), offset + found.end(1)
        yield from ((offset + start, offset + end) for start, end in _quoted_after_a_name(line))


def _quoted_after_a_name(line: str) -> Iterator[Span]:
    if not re.search(r"[\"'`]", line):
        return
    line = _LONG_WORD.sub(lambda word: "x" * len(word[0]), line)  # no name, and slow to rule out as one
    for pattern, group in QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP.items():
        for found in pattern.finditer(line):
            is_a_message = " " in found[group]  # password_error = "Too short"
            if not (is_a_message or CODE.fullmatch(found[group]) or FIELD_NAME.fullmatch(found[group])):
                yield found.span(group)


def _private_keys(text: str) -> Iterator[Span]:
    """The library finds only the header. A key may be cut off, or on one line, and a header may be merely mentioned."""
    for at, limit in pairwise([*(header.end() for header in _KEY_HEADER.finditer(text)), len(text)]):
        footer, start, end = _KEY_FOOTER.search(text, at, limit), 0, at
        for line in _KEY_LINE.finditer(text, at, footer.start() if footer else limit):
            if line.start() - end > _KEY_GAP:
                break
            if not (line[0][1:].islower() or IDENTIFIER.fullmatch(line[0])):
                start, end = start or line.start(), line.end()
        if start:
            yield start, footer.start() if footer and footer.start() - end <= _KEY_GAP else end


def _is_random(token: str) -> bool:
    kinds = [(each.isupper(), each.islower(), each.isdigit()) for each in token]
    is_mixed = sum(one != other for one, other in pairwise(kinds)) >= _MIXED * len(token)
    is_worded = sum(map(len, _WORD.findall(token))) >= len(token) / 2
    if token.islower() or token.isupper() or is_worded or not is_mixed:
        return False
    return _ENTROPY.calculate_shannon_entropy(token) > _ENTROPY.entropy_limit


def _unnamed(text: str) -> Iterator[Span]:
    for found in _BARE.finditer(text):
        is_a_hash = HASH.fullmatch(found[0]) or _OF_A_HASH.search(text[max(found.start() - 20, 0) : found.start()])
        if not is_a_hash and _is_random(found[0]):
            yield found.span()


def _by_detector(text: str) -> Iterator[Span]:
    for secret in find_by_format(text):
        is_a_key = secret.kind == Kind.KEY and _LONG_RUN.search(secret.value)  # not "hf_model_name_v2"
        if (is_a_key or secret.kind == Kind.PASSWORD) and not text.endswith("PRIVATE KEY-----", 0, secret.start):
            yield secret.start, secret.end
    for secret in find_secrets(text):
        if secret.kind not in _KINDS or text.endswith("PRIVATE KEY-----", 0, secret.start):
            continue
        if secret.kind == Kind.PHRASE or not is_code(text, secret):
            is_parameter = _PARAMETER.search(text, max(secret.start - 40, 0), secret.start)
            yield secret.start, secret.start + len(secret.value.partition("&")[0] if is_parameter else secret.value)


def find_credentials(text: str) -> list[Span]:
    """In no order, and some may overlap."""
    in_commands = (found.span(found.lastindex or 0) for found in _IN_COMMANDS.finditer(text))
    return [*_by_library(text), *_private_keys(text), *_unnamed(text), *_by_detector(text), *in_commands]
