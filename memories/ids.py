"""Public ids: a prefix and the row's number in base 36. `mem_4k2` may be written `#4k2`."""

import re

from django.utils.http import base36_to_int, int_to_base36

_MEMORY = re.compile(r"(?:mem_|#)([1-9a-z][0-9a-z]{0,11})", re.IGNORECASE | re.ASCII)
_CONVERSATION = re.compile(r"conv_([1-9a-z][0-9a-z]{0,11})", re.IGNORECASE | re.ASCII)

# Finds ids in running text.
MENTION = re.compile(r"(?<![\w&])(?:mem_|#)[0-9a-z]+\b", re.IGNORECASE)
_RANDOM = re.compile(r"[0-9a-f]{20,}", re.IGNORECASE)


def memory_id(pk: int) -> str:
    return f"mem_{int_to_base36(pk)}"


def conversation_id(pk: int) -> str:
    return f"conv_{int_to_base36(pk)}"


def memory_pk(public: str) -> int | None:
    return base36_to_int(found[1]) if (found := _MEMORY.fullmatch(public)) else None


def conversation_pk(public: str) -> int | None:
    return base36_to_int(found[1]) if (found := _CONVERSATION.fullmatch(public)) else None


def is_unique_id(external_id: str | None) -> bool:
    """Whether it holds a UUID or a hash. An id such as "1" or "chat-7" is unique only within its own file."""
    return any(not run.isdecimal() for run in _RANDOM.findall((external_id or "").replace("-", "")))
