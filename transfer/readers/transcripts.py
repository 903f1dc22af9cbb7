"""Chat messages as exports write them: content parts, roles, and trees of edits and retries."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any

from nlp.dates import EARLIEST
from transfer.readers import omissions
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_object, as_text

_PARAGRAPHS = ("text", "input_text", "output_text")
_STYLES = ("plain", "bold", "italic", "underline", "strikethrough", "spoiler", "link", "text_link", "mention")


def _listed(content: Any) -> list[Any]:
    if isinstance(content, dict):
        content = content.get("parts", [content])
    return content if isinstance(content, list) else [content]


def _omission(part: Any) -> str | None:
    if not isinstance(part, dict):
        return None
    kind = as_text(part.get("type"))
    if part.get("thought") or "think" in kind or "reasoning" in kind:
        return omissions.THINKING
    if "tool" in kind or "function" in kind:
        return omissions.TOOL
    return None if "text" in part else omissions.FILE


def _is_paragraph(part: Any) -> bool:
    return as_object(part).get("type", "text") in _PARAGRAPHS


def _text(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    text = as_text(part.get("text"))
    return f"{text} ({address})" if text and (address := as_text(part.get("href"))) else text


def _joined(parts: list[Any]) -> str:
    return "\n\n".join(text for text in map(_text, parts) if text.strip())


def text_of(content: Any) -> str:
    """Styled runs, as in ["Do ", {"type": "bold", "text": "not"}], form one sentence. Other parts are paragraphs."""
    listed = _listed(content)
    if len(listed) == 1 and isinstance(listed[0], str):
        return as_text(listed[0])
    said = [part for part in listed if not _omission(part)]
    has_runs = any(isinstance(part, str) or as_object(part).get("type") in _STYLES for part in said)
    return "".join(map(_text, said)) if has_runs and not all(map(_is_paragraph, said)) else _joined(said)


def paragraphs_of(content: Any) -> str:
    """The text without styled runs and other kinds of part, as earlier releases stored it."""
    return _joined([part for part in _listed(content) if _is_paragraph(part) and not _omission(part)])


def left_out(content: Any) -> list[str]:
    """A reason for each part that `text_of` passes over."""
    return list(filter(None, map(_omission, _listed(content))))


USER, ASSISTANT = "user", "assistant"
UNSTORED = "unstored"  # system prompts and tool results

_ROLES = dict.fromkeys(("user", "human", "me", "you", "customer", "prompter"), USER)
_ROLES |= dict.fromkeys(("assistant", "ai", "bot", "chatbot", "model", "gpt", "chatgpt", "agent"), ASSISTANT)
_ROLES |= dict.fromkeys(("system", "developer", "tool", "function", "observation", "function_call"), UNSTORED)
_FAMILY = "claude|gemini|llama|mistral|deepseek|qwen|grok"
_MODEL = re.compile(rf"(?:chat)?gpt-?\d.*|(?:{_FAMILY})[ -]?(?:\d.*|(?:opus|sonnet|haiku|pro)\b.*)")


@lru_cache(maxsize=256)
def _role(word: str) -> str | None:
    plain = unicodedata.normalize("NFKC", word).strip().rstrip(".:").lower()
    return ASSISTANT if _MODEL.fullmatch(plain) else _ROLES.get(plain)


def role_of(word: Any) -> str | None:
    return _role(word) if isinstance(word, str) and len(word) < 30 else None


def stored_role(word: Any, reading: ReadContext) -> str | None:
    """For an export, in which every message has one of a few roles."""
    role = role_of(word)
    if role is None:
        reading.warn("A message from neither the user nor the assistant was left out.")
    if role in (None, UNSTORED):
        reading.omit(omissions.HIDDEN)
    return None if role == UNSTORED else role


UNKNOWN = object()  # the parent of a message that names none, not even null


def branch(parents: dict[str, Any], tip: Any, time_of: Callable[[str], datetime | None]) -> list[str]:
    """The branch that the user last saw: ids from the root to `tip`, or else to the newest leaf.

    `parents` is in file order, with None for a root.
    """
    links = {key: parent for key, parent in parents.items() if isinstance(parent, str) and parent in parents}
    if not links:
        times = {key: time for key in parents if (time := time_of(key))}
        return sorted(times, key=times.__getitem__) if len(times) == len(parents) else list(parents)
    if len(links) < len(parents) - 1:
        # Where a link is lost, the file's order is the best guess; stopping would lose all that came before.
        links |= {key: before for before, key in pairwise(parents) if key not in links and parents[key] is not None}
    if not (isinstance(tip, str) and tip in parents):
        inner = set(links.values())
        leaves = [key for key in parents if key not in inner] or list(parents)
        times = {key: time for key in leaves if (time := time_of(key) or time_of(str(links.get(key, key))))}
        tip = max(reversed(leaves), key=lambda key: times.get(key, EARLIEST))
    path: dict[str, None] = {}
    while tip is not None and tip not in path:
        path[tip] = None
        tip = links.get(tip)
    return list(reversed(path))
