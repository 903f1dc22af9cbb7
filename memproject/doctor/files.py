"""Checks of the disk and the home."""

import shlex
import shutil
from collections.abc import Iterator

from django.template.defaultfilters import filesizeformat

from memproject import instance
from memproject.backups.retention import automatic_backups, expires_at
from memproject.doctor.findings import Finding, State

_FULL = 50 * 2**20  # PostgreSQL takes 16 MB at a time for its log, and stops when it cannot
_LOW = 2**30


def disk() -> Iterator[Finding]:
    home, cache = instance.home(), instance.cache()
    for folder in [home] if home.stat().st_dev == cache.stat().st_dev else [home, cache]:
        free = shutil.disk_usage(folder).free
        detail = f"{filesizeformat(free)} free in {folder}."
        if free >= _LOW:
            yield Finding(State.OK, detail)
        else:
            state = State.FAILURE if free < _FULL and folder == home else State.WARNING
            yield Finding(state, detail, "Free some space, or move the folder to a larger disk.")


def modes() -> Iterator[Finding]:
    private = [instance.home(), instance.secret_key_path(), instance.backup_folder(), *automatic_backups()]
    if exposed := [str(path) for path in private if path.exists() and path.stat().st_mode & 0o077]:
        detail = f"Open to other accounts: {', '.join(exposed)}."
        yield Finding(State.WARNING, detail, f"Run: chmod go-rwx {shlex.join(exposed)}")
    else:
        yield Finding(State.OK, f"{instance.home()} is private.")


def backups() -> Iterator[Finding]:
    if found := automatic_backups():
        size = filesizeformat(sum(path.stat().st_size for path in found))
        yield Finding(
            State.NOTE,
            f"{len(found)} from before upgrades in {instance.backup_folder()} ({size}).",
            f"They still hold text that was forgotten since. The last expires on {expires_at(found[-1]):%Y-%m-%d}.",
        )
