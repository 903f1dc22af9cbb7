"""Puts words from outside into Markdown, where they must stay words."""

import re

_MARKUP = re.compile(r"[\\`*\[\]<>]|(?<![^\W_])_|_(?![^\W_])")


def as_text(text: str, longest: int | None = None) -> str:
    """On one line, and unable to open a link, an image or a tag."""
    line = " ".join(text.split())
    if longest and len(line) > longest:
        line = f"{line[: longest - 1].rstrip()}…"
    return _MARKUP.sub(r"\\\g<0>", line)
