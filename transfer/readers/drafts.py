"""Fits a file's values to the store: cleans them, cuts them to the columns' limits, and splits long texts."""

import hashlib
import json
import math
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from core.api.fields import METADATA_BYTES, METADATA_DEPTH
from core.cleaning import clean_text
from memories.documents import MESSENGER_KEY
from memories.models import MemoryType
from memories.services import Draft
from transfer.readers.types import Chat, Revised

MAX_TEXT_CHARS = 1_000_000
MESSAGE = MemoryType.MESSAGE.value
_MAX_ID_CHARS = 255
_MIN_VECTOR_SIZE = 64
_ENCODED = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/=_-]{500,}")


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    """Cleaned. Empty for anything but a string or a number."""
    if isinstance(value, str):
        try:
            value.encode()  # finds a lone surrogate much faster than `clean_text`
        except UnicodeEncodeError:
            return clean_text(value)
        return clean_text(value) if "\0" in value else value
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else ""


def as_name(value: Any, length: int) -> str:
    return " ".join(as_text(value)[: 4 * length].split())[:length].rstrip()


def as_id(value: Any) -> str | None:
    text = as_text(value).strip()
    if len(text) > _MAX_ID_CHARS:  # truncating alone could make two ids equal
        return text[: _MAX_ID_CHARS - 32] + hashlib.sha256(text.encode()).hexdigest()[:32]
    return text or None


def made_up_id(*parts: str | None) -> str:
    """For a conversation that has no id, or one that is unique only in its own app."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(parts)))


def parsed(value: Any) -> Any:
    """A string may hold JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())


def words_in(value: Any, separator: str = ", ", depth: int = METADATA_DEPTH) -> str:
    """Any JSON value as plain text. A vector has no words."""
    if isinstance(value, dict):
        inner = ((as_text(key), words_in(each, depth=depth - 1)) for key, each in value.items() if depth)
        return separator.join(f"{key}: {words}" for key, words in inner if words)
    if isinstance(value, list):
        is_vector = len(value) >= _MIN_VECTOR_SIZE and all(isinstance(each, float | int) for each in value)
        members = (words_in(each, depth=depth - 1) for each in value if depth and not is_vector)
        return separator.join(filter(None, members))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return as_text(value)


def is_encoded(value: Any) -> bool:
    """Bytes as hexadecimal or Base64."""
    return isinstance(value, str) and bool(_ENCODED.fullmatch(value))


def revised(draft: Draft, earlier: str) -> Draft:
    return draft if earlier == draft.content or not earlier.strip() else Revised(**vars(draft), earlier=earlier)


def fit_metadata(metadata: dict[str, Any], warn: Callable[[str], None]) -> dict[str, Any]:
    """Leaves out the values that are too deep, and then the largest until the rest fits."""
    kept: dict[str, Any] = {}
    is_whole = True
    for key, value in metadata.items():
        try:
            kept[as_text(key)] = _storable(value, METADATA_DEPTH - 1)
        except ValueError:
            is_whole = False
    if kept and _size(kept) > METADATA_BYTES:
        sizes = {key: _size({key: value}) for key, value in kept.items()}
        total, is_whole = sum(sizes.values()), False
        for key in sorted(sizes, key=lambda key: -sizes[key]):
            if total > METADATA_BYTES:
                total -= sizes[key]
                del kept[key]
    if not is_whole:
        warn(f"Metadata past {METADATA_BYTES // 1024} KB or {METADATA_DEPTH} levels was left out.")
    return kept


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def _storable(value: Any, depth: int) -> Any:
    """As core.cleaning.clean_json, but a file may also hold NaN and Infinity."""
    if isinstance(value, str):
        return as_text(value)
    if not isinstance(value, dict | list):
        return None if isinstance(value, float) and not math.isfinite(value) else value
    if depth == 0:
        raise ValueError("nested too deeply")
    if isinstance(value, list):
        return [_storable(each, depth - 1) for each in value]
    return {as_text(key): _storable(each, depth - 1) for key, each in value.items()}


def split(draft: Draft) -> Iterator[Draft]:
    """The draft, or its parts if it is too long. The second part's external id ends in #2."""
    text, start, number = draft.content, 0, 1
    if len(text) <= MAX_TEXT_CHARS:
        yield draft
        return
    while start < len(text):
        end = start + MAX_TEXT_CHARS
        if end < len(text):
            gaps = ((text.rfind(gap, start + MAX_TEXT_CHARS // 2, end), gap) for gap in ("\n\n", "\n", " "))
            end = next((at + len(gap) for at, gap in gaps if at >= 0), end)
        if text[start:end].strip():
            yield replace(draft, content=text[start:end], external_id=_numbered(draft.external_id, number))
            number += 1
        start = end


def _numbered(external_id: str | None, number: int) -> str | None:
    return as_id(f"{external_id}#{number}") if external_id and number > 1 else external_id


def message(role: str, text: str, timestamp: datetime | None, external_id: Any) -> Draft:
    """For text that is already clean."""
    return Draft(text, MESSAGE, timestamp=timestamp, external_id=as_id(external_id), role=role)


def among_people(messenger: str, said: Iterable[Draft]) -> Iterator[Draft]:
    return (replace(each, metadata=each.metadata | {MESSENGER_KEY: messenger}) for each in said)


def chat(
    external_id: Any, title: Any, said: Iterable[Draft], began: datetime | None, workspace: str | None = None
) -> Chat:
    """A message without a time takes that of the one before it, or else the conversation's."""
    drafts = [draft for draft in said if draft.content and not draft.content.isspace()]
    time = began or next((draft.timestamp for draft in drafts if draft.timestamp), None)
    messages: list[Draft] = []
    uses: dict[str | None, int] = {}
    for draft in drafts:
        time = draft.timestamp or time
        # The store would treat a second message with the same id as a repeat.
        uses[draft.external_id] = number = uses.get(draft.external_id, 0) + 1
        if draft.timestamp is not time or (draft.external_id and number > 1):
            own_id = as_id(f"{draft.external_id}~{number}") if draft.external_id and number > 1 else draft.external_id
            draft = replace(draft, timestamp=time, external_id=own_id)
        messages.extend(split(draft))
    return Chat(as_id(external_id), as_name(title, 500), tuple(messages), workspace)
