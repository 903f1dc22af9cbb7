"""Public ids of memories and conversations. `mem_4k2` may be written `#4k2`."""

import re

from core.ids import pk_of, public_id

# Finds ids in running text.
MENTION = re.compile(r"(?<![\w&])(?:mem_|#)[0-9a-z]+\b", re.IGNORECASE)
_RANDOM = re.compile(r"[0-9a-f]{20,}", re.IGNORECASE)


def memory_id(pk: int) -> str:
    return public_id("mem", pk)


def conversation_id(pk: int) -> str:
    return public_id("conv", pk)


def memory_pk(public: str) -> int | None:
    return pk_of("mem", public.replace("#", "mem_"))


def conversation_pk(public: str) -> int | None:
    return pk_of("conv", public)


def is_unique_id(external_id: str | None) -> bool:
    """Whether it holds a UUID or a hash. An id such as "1" or "chat-7" is unique only within its own file."""
    return any(not run.isdecimal() for run in _RANDOM.findall((external_id or "").replace("-", "")))
