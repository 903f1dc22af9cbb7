"""Recognizes an export, zipped or unpacked, and validates its lines."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from rest_framework.exceptions import ValidationError
from rest_framework.serializers import Serializer

from transfer.archive.records import CONVERSATIONS, FORMAT, MANIFEST, MEMORIES, VERSION, WORKSPACES, Record
from transfer.readers import Unreadable
from transfer.readers.files import SAFE_COMPRESSIONS, Meter, ZipStream

_MAX_LINE_BYTES = 16 * 2**20
_MAX_FILE_BYTES = 16 * 2**30  # unpacked
_REQUIRED = (WORKSPACES, CONVERSATIONS, MEMORIES)
_UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)

Opener = Callable[[str], IO[bytes]]


def damaged(cause: str) -> Unreadable:
    return Unreadable(f"This Recollect export is damaged or was edited: {cause}. Export it again.")


def _cause(detail: Any) -> str:
    if isinstance(detail, dict):
        name, inner = next(iter(detail.items()))
        return _cause(inner) if name == "non_field_errors" else f"{name}: {_cause(inner)}"
    return _cause(next(filter(None, detail))) if isinstance(detail, list) else str(detail).rstrip(".")


class Archive:
    def __init__(self, opener: Opener) -> None:
        self._opener = opener
        try:
            manifest = json.loads(b"".join(self._lines(MANIFEST, _MAX_LINE_BYTES)))
            version, is_ours = manifest["version"], manifest["format"] == FORMAT
            if is_ours and type(version) is int and version > VERSION:
                raise Unreadable(
                    f"This export is of version {version}, and this Recollect reads up to {VERSION}. Update it."
                )
            self.sizes = {name: int(each["lines"]) for name, each in manifest["files"].items()}
            self._digests = {name: each["sha256"] for name, each in manifest["files"].items()}
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
            raise damaged(f"{MANIFEST} cannot be read") from None
        if not is_ours or version not in range(1, VERSION + 1) or not self.sizes.keys() >= {*_REQUIRED}:
            raise damaged(f"{MANIFEST} is not as it was written")

    def _lines(self, name: str, most: int = _MAX_FILE_BYTES) -> Iterator[bytes]:
        try:
            with self._opener(name) as file:
                while line := file.readline(_MAX_LINE_BYTES):
                    most -= len(line)
                    if most < 0 or len(line) == _MAX_LINE_BYTES:
                        raise damaged(f"{name}, or a line in it, is too long")
                    yield line
        except (KeyError, FileNotFoundError):
            raise damaged(f"{name} is missing") from None
        except _UNPACKING_ERRORS:
            raise damaged(f"{name} cannot be unpacked") from None

    def verify(self, name: str) -> None:
        digest, count = hashlib.sha256(), 0
        for line in self._lines(name):
            digest.update(line)
            count += 1
        if (digest.hexdigest(), count) != (self._digests[name], self.sizes[name]):
            raise damaged(f"{name} does not match its checksum")

    def member(self, record: Record) -> bytes:
        name = record["member"]
        try:
            with self._opener(name) as file:
                content = file.read(record["size"] + 1)
        except (KeyError, FileNotFoundError):
            raise damaged(f"{name} is missing") from None
        except _UNPACKING_ERRORS:
            raise damaged(f"{name} cannot be unpacked") from None
        if (len(content), hashlib.sha256(content).hexdigest()) != (record["size"], record["sha256"]):
            raise damaged(f"{name} does not match its checksum")
        return content

    def records(
        self, name: str, shape: type[Serializer], only: Callable[[int], bool] | None = None
    ) -> Iterator[Record]:
        """`only` selects lines by their number, from 0."""
        serializer = shape()
        for number, line in enumerate(self._lines(name)):
            if only and not only(number):
                continue
            try:
                record = serializer.run_validation(json.loads(line, parse_constant=int))  # which refuses NaN
            except (ValueError, RecursionError):
                raise damaged(f"line {number + 1} of {name} is not JSON") from None
            except ValidationError as error:
                raise damaged(f"line {number + 1} of {name} is wrong ({_cause(error.detail)})") from None
            yield record


def _root(names: set[str], opener: Opener) -> str | None:
    """The folder that holds an export, if one does. Unpacking and packing it again often adds one."""
    for folder in sorted({name[: name.rfind("/") + 1] for name in names if name.count("/") < 2}):
        if all(folder + name in names for name in _REQUIRED):
            return folder
        if folder + MANIFEST in names:
            with suppress(*_UNPACKING_ERRORS, ValueError, AttributeError), opener(folder + MANIFEST) as file:
                if json.loads(file.read(_MAX_LINE_BYTES)).get("format") == FORMAT:
                    return folder
    return None


@contextmanager
def open_archive(path: Path) -> Iterator[Archive | None]:
    """None if it is not a Recollect export."""
    with ExitStack() as stack:
        packed, names = None, set()
        if path.is_dir():
            files = (each for pattern in ("*.json*", "*/*.json*") for each in path.glob(pattern) if each.is_file())
            names = {each.relative_to(path).as_posix() for each in files}
        else:
            with suppress(*_UNPACKING_ERRORS, ValueError, OSError, Unreadable):
                guarded = stack.enter_context(ZipStream(stack.enter_context(path.open("rb")), Meter(path.name, None)))
                packed = stack.enter_context(zipfile.ZipFile(guarded))
                names = set(packed.namelist())

        def opener(name: str) -> IO[bytes]:
            if packed and packed.getinfo(name).compress_type not in SAFE_COMPRESSIONS:
                raise Unreadable("The zip uses a compression other than Deflate. Unpack it, and import the folder.")
            return packed.open(name) if packed else (path / name).open("rb")

        root = _root(names, opener)
        yield None if root is None else Archive(lambda name: opener(f"{root}{name}"))
