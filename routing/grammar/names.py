"""Finds people who are called by a given name alone, as friends are and the famous seldom are."""

import re
from collections.abc import Callable
from pathlib import Path

GIVEN_NAMES = tuple(Path(__file__).with_name("given_names.txt").read_text("utf-8").split())
_KNOWN = frozenset(GIVEN_NAMES)
_WORD = re.compile(r"\b[^\W\d_]{2,12}\b(?! [A-Z]\w)")


def replace_names(text: str, replacement: Callable[[str], str]) -> str:
    return _WORD.sub(lambda found: replacement(found[0]) if found[0].lower() in _KNOWN else found[0], text)
