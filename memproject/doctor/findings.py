from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    OK = "ok"
    NOTE = "note"  # as it should be, but worth knowing
    WARNING = "warn"
    FAILURE = "FAIL"  # Recollect cannot work


@dataclass(frozen=True)
class Finding:
    state: State
    detail: str
    remedy: str = ""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
