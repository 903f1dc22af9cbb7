"""Lists a folder's files, and takes their fingerprints."""

import hashlib
import heapq
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from core.crypto import keyed_hash
from transfer.readers.files import is_junk, label

SKETCH_SIZE = 32
_SKETCHED_BYTES = 64 * 1024
# What editors and browsers write on the way to a file.
_TEMPORARY = re.compile(r".*(~|\.(tmp|temp|sw[opx]|crswap|crdownload|part)|___jb_\w+___|\.sb-\w+-\w+)|#.*#", re.I)


@dataclass(frozen=True)
class Found:
    name: str  # within the folder, as the importer writes it
    path: Path
    status: os.stat_result
    is_mounted: bool

    @property
    def stamp(self) -> str:
        """With the inode's time, since a copy or a restore may keep the file's own."""
        return f"{self.status.st_size} {self.status.st_mtime_ns} {self.status.st_ctime_ns}"

    @cached_property
    def _contents(self) -> tuple[str, list[int]]:
        if not stat.S_ISREG(self.status.st_mode):
            return keyed_hash("no file", self.name), []
        try:
            with self.path.open("rb") as file:
                start = file.read(_SKETCHED_BYTES)
                file.seek(0)
                return keyed_hash("file", hashlib.file_digest(file, "sha256").hexdigest()), _sketch(start)
        except OSError:
            return "", []  # the importer will name the cause

    @property
    def digest(self) -> str:
        return self._contents[0]

    @property
    def sketch(self) -> list[int]:
        return self._contents[1]


def _sketch(content: bytes) -> list[int]:
    """The smallest hashes of its pairs of words. Similar texts share most of them."""
    key, pairs = bytes.fromhex(keyed_hash("sketch")), map(b" ".join, pairwise([b"", *content.split()]))
    hashes = {hashlib.blake2s(pair, digest_size=4, key=key).digest() for pair in pairs}
    return [int.from_bytes(each, signed=True) for each in heapq.nsmallest(SKETCH_SIZE, hashes)]


@dataclass
class Listing:
    files: dict[str, Found] = field(default_factory=dict)
    folders: set[Path] = field(default_factory=set)
    unreadable: dict[str, str] = field(default_factory=dict)  # folders, with the cause


def name_of(root: Path, path: Path) -> str:
    return label(str(path).removeprefix(str(root)).lstrip("/"))


def is_ignored(root: Path, path: Path) -> bool:
    if not path.is_relative_to(root):
        return True
    return any(map(is_junk, path.relative_to(root).parts)) or bool(_TEMPORARY.fullmatch(path.name))


def scan(root: Path, only: Iterable[Path] | None = None) -> Listing:
    """All of the folder, or `only` these files. Raises OSError if the folder itself cannot be read."""
    listing, device = Listing(), root.stat().st_dev
    wanted: dict[Path, set[str]] = {}
    for path in only or ():
        wanted.setdefault(path.parent, set()).add(path.name)
    waiting = [root] if only is None else list(wanted)
    while waiting:
        listing.folders.add(folder := waiting.pop())
        try:
            # Also for one file, since macOS would still find it under the name that it had in another case.
            names = os.listdir(folder)  # noqa: PTH208 - a Path for each name would cost far more
        except OSError as error:
            if folder == root:
                raise
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                listing.unreadable[name_of(root, folder)] = error.strerror or type(error).__name__
            continue
        for name in names if only is None else wanted[folder].intersection(names):
            if is_junk(name):
                continue
            with suppress(OSError):  # gone again; `is_gone` decides whether it was deleted
                status = (path := folder / name).lstat()
                if stat.S_ISDIR(status.st_mode):
                    waiting += [path] if only is None else []
                elif not _TEMPORARY.fullmatch(name):
                    found = Found(name_of(root, path), path, status, status.st_dev != device)
                    listing.files[found.name] = found
    return listing


def is_gone(root: Path, name: str, *, was_mounted: bool) -> bool:
    """False if the file may only be out of reach: in a folder that cannot be read, or on a disk that is unmounted."""
    place = root
    try:
        for part in name.split("/"):
            try:
                status = (place / part).lstat()
            except (FileNotFoundError, NotADirectoryError):
                return not was_mounted or place.stat().st_dev != root.stat().st_dev
            place /= part
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode)
