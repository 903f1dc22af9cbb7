"""Progress and failures of long jobs."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from django.core.exceptions import ValidationError
from tqdm import tqdm

from core.cleaning import clean_text
from inference.downloads import ModelUnavailable

logger = logging.getLogger(__name__)

T = TypeVar("T")
Callback = Callable[[str, float], None]  # takes the stage and the share of it that is done; raises to stop the work

_reporting: ContextVar[tuple[Callback | None, bool]] = ContextVar("reporting", default=(None, True))


@contextmanager
def reporting(callback: Callback | None = None, *, show_bars: bool = False) -> Iterator[None]:
    token = _reporting.set((callback, show_bars))
    try:
        yield
    finally:
        _reporting.reset(token)


def tracked(items: Collection[T], stage: str, unit: str, size: Callable[[T], int] = lambda _: 1) -> Iterator[T]:
    callback, show_bars = _reporting.get()
    total, done = sum(map(size, items)), 0
    with tqdm(desc=stage, total=total, unit=f" {unit}", mininterval=2, disable=not show_bars) as bar:
        for item in items:
            if callback:
                callback(stage, done / max(total, 1))
            yield item
            done += size(item)
            bar.update(size(item))


def failure_message(error: Exception) -> str:
    """An unexpected error is logged and only named, because its text may quote someone's memories."""
    if isinstance(error, ValidationError):
        return clean_text(" ".join(error.messages))
    if isinstance(error, ModelUnavailable):
        return clean_text(str(error))
    logger.error("An evaluation job failed.", exc_info=error)
    return f"It failed with {type(error).__name__}. The log has the details."
