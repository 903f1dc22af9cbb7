"""Stores parsed items in an unnamed temporary file, so that nothing is left behind if the process dies."""

import os
import pickle
import tempfile
from array import array
from datetime import UTC, datetime, timedelta
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from memories.services import Draft
from transfer.readers.types import Chat, Item, Note, Revised

_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def _packed(value: Item | Draft) -> Any:
    """Pickle is several times slower with dataclasses and times than with tuples, dictionaries and numbers."""
    if isinstance(value, Draft):
        return vars(value) | {"timestamp": value.timestamp and (value.timestamp - _EPOCH) // _TICK}
    if isinstance(value, Chat):
        return (vars(value) | {"messages": list(map(_packed, value.messages))},)
    return [_packed(value.draft), value.file_text] if isinstance(value, Note) else value


def _unpacked(value: Any) -> Any:
    if isinstance(value, dict):
        ticks = value.pop("timestamp")
        kind = Revised if "earlier" in value else Draft
        return kind(**value, timestamp=None if ticks is None else _EPOCH + ticks * _TICK)
    if isinstance(value, tuple):
        return Chat(**value[0] | {"messages": tuple(map(_unpacked, value[0]["messages"]))})
    return Note(_unpacked(value[0]), value[1]) if isinstance(value, list) else value


class Spool:
    def __init__(self, scratch: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        self._end = 0
        self._offsets, self._sizes, self._ages = array("q"), array("q"), array("d")

    def __len__(self) -> int:
        return len(self._offsets)

    def close(self) -> None:
        self._file.close()

    def put(self, value: Item | Draft) -> tuple[int, int]:
        """Gives the offset and size that `get` takes."""
        size = self._file.write(pickle.dumps(_packed(value), pickle.HIGHEST_PROTOCOL))
        self._end += size
        return self._end - size, size

    def get(self, offset: int, size: int) -> Any:
        self._file.flush()
        return _unpacked(pickle.loads(os.pread(self._file.fileno(), size, offset)))

    def add(self, item: Item) -> None:
        offset, size = self.put(item)
        self._offsets.append(offset)
        self._sizes.append(size)
        times = [draft.timestamp for draft in item.messages if draft.timestamp] if isinstance(item, Chat) else []
        self._ages.append(-max(times).timestamp() if times else inf)

    def place(self, number: int) -> tuple[int, int]:
        """The offset and size of an item, counted in the order of adding."""
        return self._offsets[number], self._sizes[number]

    def keep_first(self, count: int) -> None:
        del self._offsets[count:], self._sizes[count:], self._ages[count:]

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The items' offsets and sizes: conversations by their latest message, newest first, then the rest as read."""
        order = np.argsort(np.asarray(self._ages), kind="stable")
        return np.asarray(self._offsets)[order], np.asarray(self._sizes)[order]
