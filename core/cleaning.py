"""Makes text safe to store and print. PostgreSQL accepts neither NUL nor a lone surrogate, in text or in JSON."""

import re
from contextlib import suppress
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")


def clean_text(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text.replace("\0", ""))


def clean_json(value: Any, depth: int) -> Any:
    """A copy with every string cleaned. Raises ValueError if it nests deeper than `depth`."""
    if isinstance(value, str):
        return clean_text(value)
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        raise ValueError("nested too deeply")
    if isinstance(value, list):
        return [clean_json(item, depth - 1) for item in value]
    return {clean_text(key): clean_json(item, depth - 1) for key, item in value.items()}


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


def clean_header(value: str) -> str:
    """Headers are read as Latin-1, but a name sent in one must equal the same name in a JSON body."""
    with suppress(UnicodeError):
        value = value.encode("latin-1").decode()
    return clean_text(value).strip()
