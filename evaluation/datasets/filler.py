"""Bundled everyday chat that tells nothing about the user, for a set's facts to lie among."""

import json
from datetime import datetime
from functools import cache
from pathlib import Path

from memories.services import Draft

_PATH = Path(__file__).resolve().parents[1] / "sets" / "filler.json"


@cache
def _turns() -> list[dict[str, str]]:
    return list(json.loads(_PATH.read_text("utf-8")))


class Turns:
    """Hands out each turn once, in order."""

    def __init__(self) -> None:
        self._taken = 0

    @property
    def left(self) -> int:
        return len(_turns()) - self._taken

    def take(self, number: int, when: datetime) -> list[Draft]:
        turns = _turns()[self._taken : self._taken + number]
        self._taken += len(turns)
        return [Draft(turn[role], role=role, timestamp=when) for turn in turns for role in ("user", "assistant")]
