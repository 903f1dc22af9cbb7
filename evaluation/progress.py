"""How far long work has come: a bar in the terminal, and a report to whoever watches."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
Watcher = Callable[[str, float], None]  # is told the stage and how much of it is done; raises to stop the work

_watching: ContextVar[tuple[Watcher | None, bool]] = ContextVar("watching", default=(None, True))


@contextmanager
def watched(watcher: Watcher, *, with_bars: bool) -> Iterator[None]:
    token = _watching.set((watcher, with_bars))
    try:
        yield
    finally:
        _watching.reset(token)


def tracked(items: Collection[T], stage: str, unit: str, size: Callable[[T], int] = lambda _: 1) -> Iterator[T]:
    watcher, with_bars = _watching.get()
    total, done = sum(map(size, items)), 0
    with tqdm(desc=stage, total=total, unit=f" {unit}", mininterval=2, disable=not with_bars) as bar:
        for item in items:
            if watcher:
                watcher(stage, done / max(total, 1))
            yield item
            done += size(item)
            bar.update(size(item))
