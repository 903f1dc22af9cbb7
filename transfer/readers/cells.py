"""Writes a record's cells as one text, so that all of them are shown and searched."""

import re
from collections.abc import Iterable
from typing import Any

from transfer.readers import drafts, fields

# What programs note about a message. It stays in the metadata.
_TECHNICAL = re.compile(
    r"(?i:id|ids|uuid|type|status|models?|model_?(?:name|slug)|(?:finish|stop)_?reason|usage|tokens|lang|language|"
    r"color|avatar\w*|version|object|provider|\w+_(?:id|ids|at|slug))|[a-z]\w*(?:Id|Ids|At)|timestamp\w+"
)


def is_technical(key: str) -> bool:
    return bool(_TECHNICAL.fullmatch(key[:60])) or fields.rank("timestamp", key) is not None


def _needs_no_label(key: str) -> bool:
    is_prose = fields.rank("content", key) is not None and key.strip().lower() != "value"
    return is_prose or fields.rank("title", key) is not None


def text_of(cells: Iterable[tuple[str, Any]]) -> str:
    """A line for each cell that has words, in the order given: "Boiler serviced", "Cost: 80"."""
    filled = [(key, words) for key, value in cells if (words := drafts.words_in(value)).strip()]
    if len(filled) == 1 and fields.rank("content", filled[0][0]) is not None:
        return filled[0][1]
    lines = (words if _needs_no_label(key) else f"{drafts.as_text(key)}: {words}" for key, words in filled)
    return "\n".join(dict.fromkeys(lines))
