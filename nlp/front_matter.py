"""The YAML fields that open a Markdown text."""

import re
from typing import Any

import yaml

from core.api.fields import METADATA_BYTES
from core.cleaning import clean_json

FRONT_MATTER = re.compile(r"[\r\n]*---[ \t]*\r?\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL)


def read_front_matter(text: str) -> tuple[dict[str, Any], int]:
    """The flat fields, and the offset of the text below them. Invalid front matter counts as text."""
    match = FRONT_MATTER.match(text[:METADATA_BYTES])
    if not match:
        return {}, 0
    try:
        # This loader makes only strings, lists and mappings: "no" stays a word, and nothing is constructed.
        front = yaml.load(match[1] or "{}", yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return {}, 0
    if not isinstance(front, dict):
        return {}, 0
    flat, room = {}, METADATA_BYTES
    for key, value in front.items():
        values = value if isinstance(value, list) else [value]
        if value and room > 0 and all(isinstance(each, str) for each in values):
            room -= sum(len(each) + 1 for each in values)  # YAML aliases can expand a short text enormously
            if room > 0:
                flat[key] = value
    return clean_json(flat, 2), match.end()


def with_field(text: str, name: str, value: str | list[str]) -> str:
    """Sets one field, and leaves the others as they were written."""
    line = yaml.safe_dump({name: value}, allow_unicode=True, width=2**31)
    match = FRONT_MATTER.match(text) if read_front_matter(text)[1] else None
    if not (match and match[1]):
        return f"---\n{line}---\n{text[match.end() if match else 0 :]}"
    others = re.sub(rf"(?m)^{name}[ \t]*:.*\n(?:[ \t-].*\n)*", "", match[1])
    return text[: match.start(1)] + line + others + text[match.end(1) :]
