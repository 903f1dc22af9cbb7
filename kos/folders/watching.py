"""Says when to look at a folder, and at which of its files."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from watchfiles import watch

RESCAN_SECONDS = 60.0  # a network share sends no events for what others write
_TICK_SECONDS = 1.0
_QUIET_MS = 300  # a save or a rename is several events, which belong in one pass


def _identity(root: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = root.stat()
        return status.st_dev, status.st_ino
    return None


def changes(root: Path) -> Generator[set[Path] | None, None, None]:
    """The paths that may have changed, at least every second. None means any of them, and comes first."""
    while True:
        identity, scanned = _identity(root), -RESCAN_SECONDS
        events = watch(
            root,
            watch_filter=None,
            step=_QUIET_MS,
            rust_timeout=int(_TICK_SECONDS * 1000),
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        with closing(events):
            while _identity(root) == identity:  # a watch ends with its folder, and does not see a mount over it
                try:
                    paths = {Path(path) for _, path in next(events)}
                except FileNotFoundError:
                    break
                if root in paths and scanned >= 0:  # it may have been deleted and made again, with the same inode
                    break
                if time.monotonic() - scanned >= RESCAN_SECONDS:
                    yield None
                    scanned = time.monotonic()
                else:
                    yield paths
        if not root.is_dir():
            yield None
            time.sleep(_TICK_SECONDS)
