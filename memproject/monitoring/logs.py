"""Log lines, plain or as JSON.

Exceptions and libraries may quote users' text or addresses. So only Recollect's own messages are logged verbatim,
and an exception is logged as its type and traceback alone.
"""

import json
import logging
import re
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

_OWN_PACKAGES = (
    "accounts benchmarks chat core curation evaluation inference kos memories memproject nlp routing transfer"
)
# These two libraries are safe: job arguments are only ids, and the pool logs only connections.
_VERBATIM_LOGGERS = (*(f"{name}." for name in _OWN_PACKAGES.split()), "procrastinate.", "psycopg.pool.")
_REDACTED = "…"
_FEED_SECRET = re.compile(r"rcal_[\w-]+")  # it is part of a path, which a verbatim log would show
_PLACEHOLDER = re.compile(r"%(\(\w+\))?[\d.]*[sdrif]")


def _message(record: logging.LogRecord) -> str:
    if f"{record.name}.".startswith(_VERBATIM_LOGGERS):
        return record.getMessage()
    if match := getattr(getattr(record, "request", None), "resolver_match", None):
        return f"Status {getattr(record, 'status_code', _REDACTED)} for /{match.route}"
    where = f"{record.filename}:{record.lineno}"
    # Without arguments, the values may have been written into the message already.
    return f"{_PLACEHOLDER.sub(_REDACTED, str(record.msg))} ({where})" if record.args else f"Reported at {where}"


def _chain(error: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    """Causes first."""
    if error is not None and id(error) not in seen:
        seen.add(id(error))
        yield from _chain(error.__cause__ or (None if error.__suppress_context__ else error.__context__), seen)
        for inner in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
            yield from _chain(inner, seen)
        yield error


def _described(error: BaseException) -> str:
    code = getattr(error, "sqlstate", None) or (error.errno if isinstance(error, OSError) else None)
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"Traceback (most recent call last):\n{frames}{type(error).__name__}{f' [{code}]' if code else ''}"


class Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool = False, verbatim: bool = False) -> None:
        super().__init__()
        self._as_json, self._verbatim = as_json, verbatim

    def format(self, record: logging.LogRecord) -> str:
        return _FEED_SECRET.sub("rcal_...", self._line(record))

    def _line(self, record: logging.LogRecord) -> str:
        message = record.getMessage() if self._verbatim else _message(record)
        fields: dict[str, Any] = getattr(record, "recollect", {})
        trace = self._trace(record.exc_info[1]) if record.exc_info else ""
        if self._as_json:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            line = {"time": time, "level": record.levelname, "logger": record.name, "message": message, **fields}
            return json.dumps(line | {"exception": trace} if trace else line)
        text = " ".join([message, *(f"{name}={value}" for name, value in fields.items())])
        return f"{self.formatTime(record)} {record.levelname} {record.name}: {text}\n{trace}".rstrip()

    def _trace(self, error: BaseException | None) -> str:
        if error and self._verbatim:
            return "".join(traceback.format_exception(error))
        return "\nwhich led to:\n".join(map(_described, _chain(error, set())))


class Handler(logging.StreamHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Drop a line that cannot be written, as on a full disk. The default would print its raw arguments."""
