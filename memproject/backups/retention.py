"""How long the backups that Recollect makes before an upgrade are kept. They hold text that is forgotten later."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from memproject import instance

PREFIX = "before-upgrade"
TIME_FORMAT = "%Y%m%dT%H%M%SZ"
MAX_AGE = timedelta(days=14)
MAX_COUNT = 3
_NAME = re.compile(rf"{PREFIX}-(?P<time>[\dTZ]+)-schema(?P<schema>\d+)\.zip")


def is_automatic(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name)) and path.parent.resolve() == instance.backup_folder().resolve()


def automatic_backups() -> list[Path]:
    """Oldest first."""
    return sorted(filter(is_automatic, instance.backup_folder().glob("*.zip")))


def unfinished_backups() -> list[Path]:
    """Left by a process that was killed, or being written now."""
    drafts = instance.backup_folder().glob(".*.partial")
    return [draft for draft in drafts if _NAME.match(draft.name, 1)]


def expires_at(path: Path) -> datetime:
    """Copying a home resets file times, so the time in the file's name counts too."""
    times = [datetime.fromtimestamp(path.stat().st_mtime, UTC)]
    if named := _NAME.search(path.name):
        with suppress(ValueError):
            times.append(datetime.strptime(named["time"], TIME_FORMAT).replace(tzinfo=UTC))
    return min(times) + MAX_AGE


def delete_expired() -> None:
    for path in (*automatic_backups(), *unfinished_backups()):
        try:
            if expires_at(path) > datetime.now(UTC):
                continue
            path.unlink()
            _notify_once(f"Deleted {path}, since a backup from before an upgrade is kept for {MAX_AGE.days} days.")
        except FileNotFoundError:  # another process was quicker
            continue
        except OSError as error:
            _notify_once(f"Cannot delete the expired backup {path} ({error.strerror}).")


_notify_once = cache(instance.notify)  # a deletion that keeps failing is reported once


def delete_surplus(latest: Path) -> None:
    """Keeps one backup per schema version, so that a repeatedly failing upgrade cannot evict the last good one."""
    others = [each for each in automatic_backups() if each != latest]
    kept = [each for each in others if _schema(each) != _schema(latest)][1 - MAX_COUNT :]
    for each in set(others) - set(kept):
        each.unlink(missing_ok=True)


def _schema(path: Path) -> str:
    return path.stem.rpartition("-")[2]
