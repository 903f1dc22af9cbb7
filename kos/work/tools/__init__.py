"""The tools for plans, threads and session state, and what they share: schemas, arguments and Markdown."""

import re
from collections.abc import Sequence
from typing import Any

from kos.tools.types import Arguments, ToolError

_MARKUP = re.compile(r"[\\`*\[\]<~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)")
_NOTHING = ("none", "null", "n/a")
_MAX_CHOICES = 8


def schema(actions: str, meaning: str, **texts: str) -> dict[str, Any]:
    action = {"type": "string", "enum": actions.split(), "description": meaning}
    others = {name: {"type": "string", "description": description} for name, description in texts.items()}
    return {"type": "object", "properties": {"action": action, **others}, "required": ["action"]}


def argument(arguments: Arguments, name: str) -> str:
    """Small models write "none" or "null" for an argument that they should leave out."""
    text = str(arguments.get(name) or "").strip()
    return "" if text.lower() in _NOTHING else text


def plain(text: str) -> str:
    """Escapes Markdown, and puts the text on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def quoted(text: str) -> str:
    return f"“{plain(text[:500])}”"


def which_of(words: str, choices: Sequence[str]) -> ToolError:
    more = f", or {len(choices) - _MAX_CHOICES} more" if len(choices) > _MAX_CHOICES else ""
    return ToolError(f"{quoted(words)} could be {' or '.join(choices[:_MAX_CHOICES])}{more}. Which one?")
