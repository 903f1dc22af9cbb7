"""The request parameters that some servers refuse. To support another server, add a row to QUIRKS."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

THINKING_TOKENS = 4000  # max_completion_tokens includes reasoning, so a small limit would give an empty reply


@dataclass(frozen=True)
class Quirk:
    error: str  # a pattern for the body of the server's 400 or 422
    drop: tuple[str, ...] = ()
    max_completion_tokens: bool = False  # in place of max_tokens, the default because Ollama reads nothing else


QUIRKS = (
    # OpenAI's reasoning models
    Quirk(
        r"(?:unsupported|not support).*(?:max_\w*tokens|temperature)",
        drop=("temperature", "top_p"),
        max_completion_tokens=True,
    ),
    # Servers that cannot report usage in a stream
    Quirk(r"stream_options|include_usage", drop=("stream_options",)),
)


def detect(status: int, error: str) -> set[Quirk]:
    return {quirk for quirk in QUIRKS if status in (400, 422) and re.search(quirk.error, error, re.IGNORECASE)}


def adapt(body: dict[str, Any], quirks: Collection[Quirk]) -> dict[str, Any]:
    """The request body for a server with these quirks."""
    body = {name: value for name, value in body.items() if not any(name in quirk.drop for quirk in quirks)}
    visible, total = body.pop("max_tokens", None), body.pop("max_completion_tokens", None)
    if not (visible or total):
        return body
    if any(quirk.max_completion_tokens for quirk in quirks):
        return body | {"max_completion_tokens": total or visible + THINKING_TOKENS}
    return body | {"max_tokens": total or visible}
