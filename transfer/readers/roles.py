"""The words by which files say who spoke."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from transfer.readers import omissions
from transfer.readers.context import Reading

USER, ASSISTANT = "user", "assistant"
UNSTORED = "unstored"  # system prompts and tool results: nobody said them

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


def stored_role(word: Any, reading: Reading) -> str | None:
    """For an export, in which every message has one of a few roles."""
    role = role_of(word)
    if role is None:
        reading.warn("A message from neither the user nor the assistant was left out.")
    if role in (None, UNSTORED):
        reading.omit(omissions.HIDDEN)
    return None if role == UNSTORED else role
