"""ChatGPT's inline markers. A citation shows no words; others stand in the sentence for a name, link or formula."""

import re
from collections.abc import Callable
from typing import Any

from transfer.readers.drafts import as_list, as_object, as_text, parsed

_MARKED = re.compile("[\ue200-\ue206†]")
_MARKER = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】]*】")
_SEPARATOR = "\ue202"
_REFERENCE = re.compile(r"turn\d+[a-z_]+\d+(?:,\s*turn\d+[a-z_]+\d+)*")
_WORDLESS = ("cite", "filecite", "memcite", "i", "image_group")
_SHOWN_FIELDS = ("content", "name", "product_name", "title", "text", "label")


def _second(details: str) -> str:
    """Of ["people", "Ada Lovelace", 1] or ["turn0product1", "A kettle"]."""
    return "".join(map(as_text, as_list(parsed(details))[1:2]))


def _names(value: Any, depth: int = 3) -> list[str]:
    fields = as_object(value)
    found = [as_text(fields[key]) for key in _SHOWN_FIELDS if as_text(fields.get(key))]
    found += [as_text(each[1]) for each in as_list(fields.get("selections")) if len(as_list(each)) > 1]
    return found + [name for inner in fields.values() if depth for name in _names(inner, depth - 1)]


def _words(kind: str, details: str) -> str:
    if kind in _WORDLESS:
        return ""
    value = parsed(details)
    if isinstance(value, list):
        return _second(details)
    if isinstance(value, dict):
        names = ", ".join(_names(value))
        return f"$${names}$$" if names and any("math" in key for key in value) else names
    label, *more = [each for each in details.split(_SEPARATOR) if each and not _REFERENCE.fullmatch(each)] or [""]
    if more and more[0].startswith(("https://", "http://")):
        return f"[{label}]({more[0]})"
    return " ".join([label, *more])


def _replaced(text: str, words_of: Callable[[str, str], str]) -> str:
    def shown(marker: re.Match[str]) -> str:
        kind, _, details = (marker[2] or "").partition(_SEPARATOR)
        return marker[1] + words if (words := words_of(kind, details)) else ""

    return _MARKER.sub(shown, text) if not text.isascii() and _MARKED.search(text) else text


def with_words(text: str) -> str:
    return _replaced(text, _words)


def with_entities_only(text: str) -> str:
    """As earlier releases stored it."""
    return _replaced(text, lambda kind, details: _second(details) if kind == "entity" else "")
