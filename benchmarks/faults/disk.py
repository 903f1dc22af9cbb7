"""A small file system of our own. The machine's disk is never filled."""

import errno
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SIZE = 2**30


@contextmanager
def small_disk(folder: Path) -> Iterator[bool]:
    """Mounts a tmpfs there, and gives whether that was allowed."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={_SIZE},mode=700", "tmpfs", str(folder)]
    is_mounted = bool(shutil.which("mount")) and subprocess.run(mount, capture_output=True).returncode == 0
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", str(folder)], check=True)


def top_up(filler: Path) -> None:
    """Takes all the room that is left."""
    if not filler.parent.is_mount() or shutil.disk_usage(filler.parent).total > _SIZE:
        raise ValueError(f"{filler.parent} is not a small file system of its own.")
    with filler.open("ab", buffering=0) as file:
        try:
            while True:
                file.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
