"""Walks a file, zip or folder, and decodes each file in it. Nothing is extracted under its own name."""

import codecs
import io
import os
import re
import stat
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import chardet

from core.cleaning import clean_text
from transfer.readers import limits
from transfer.readers.types import BadFile, OtherFile, Unreadable
from transfer.readers.vaults import MARKERS, Vault

# zipfile puts no bound on what one read of bzip2 or LZMA unpacks to.
SAFE_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
DOCUMENT_SUFFIXES = frozenset(".pdf .doc .docx .odt .ppt .pptx .odp .xls .xlsx .ods .epub".split())
_DOCUMENT_PARTS = ("[Content_Types].xml", "mimetype")  # a zip with one of these is an office document or an e-book
_CHUNK = 256 * 1024
_JUNK = {"__macosx", "thumbs.db", "desktop.ini", "node_modules"}
_HOUSEKEEPING = (*MARKERS, "._", ".ds_store", ".git", ".vscode")
_HIDDEN = "It is a hidden file or folder."
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, OverflowError)
_DAMAGED = "The zip is cut short or damaged. Download or copy it again."
# What ChatGPT and Claude put beside the conversations, uploads included.
_SIDE_FILE = re.compile(
    r"chat\.html|file[-_][a-z0-9]{16,}.*|(users?|user_settings|message_feedback|model_comparisons|shared_conversations"
    r"|group_chats|sora|shopping|export_manifest|library_files|login_history)\.json",
    re.IGNORECASE,
)


class Meter:
    """Counts what one import has read, against the limits and for the progress bar."""

    def __init__(self, name: str, on_progress: Callable[[float], None] | None) -> None:
        self._name, self._on_progress = name, on_progress
        self._entries = self._claimed = self._unpacked = 0
        self._reported = 0.0
        self.vault = Vault()
        self.opens_zip: Callable[[str], bool] = lambda name: True  # asked of a zip in a folder or in another zip

    def count(self, *, entries: int = 0, claimed: int = 0, unpacked: int = 0) -> None:
        self._entries += entries
        self._claimed += claimed
        self._unpacked += unpacked
        if self._entries > limits.ENTRIES:
            raise self.refusal(f"It holds more than {limits.ENTRIES:,} files. Import it in parts.")
        if max(self._claimed, self._unpacked) > limits.UNPACKED_BYTES:
            raise self.refusal(_unpacks_too_far())

    def refusal(self, reason: str) -> Unreadable:
        return Unreadable(f"{self._name}: {reason}")

    def reach(self, fraction: float) -> None:
        if self._on_progress and (fraction >= self._reported + 0.005 or fraction == 1 > self._reported):
            self._reported = fraction
            self._on_progress(fraction)


@dataclass(frozen=True)
class File:
    name: str  # relative to what is imported
    size: int
    opener: Callable[[], IO[bytes]]
    meter: Meter
    span: tuple[float, float] = (0.0, 1.0)  # its part of the progress bar
    is_alone: bool = False  # chosen by the user, not found in a zip or folder
    is_packed: bool = False

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def may_be_side_file(self) -> bool:
        return not self.is_alone and bool(_SIDE_FILE.fullmatch(PurePosixPath(self.name).name))

    def start(self, size: int) -> bytes:
        return b"".join(self._read(size, once=True))

    def chunks(self) -> Iterator[bytes]:
        done, (low, high) = 0, self.span
        for chunk in self._read(_CHUNK):
            done += len(chunk)
            self.meter.count(unpacked=len(chunk))
            self.meter.reach(min(high, low + (high - low) * done / max(self.size, 1)))
            yield chunk

    def _read(self, size: int, once: bool = False) -> Iterator[bytes]:
        try:
            with self.opener() as stream:
                while chunk := stream.read(size):
                    yield chunk
                    if once:
                        return
        except _DAMAGE as error:
            raise BadFile(self.name, _DAMAGED if self.is_packed else _cannot_open(error)) from None


class ZipStream(io.BufferedReader):
    """Limits the size of a zip's directory, which zipfile loads in one read before its entries can be counted."""

    def __init__(self, file: IO[bytes], meter: Meter) -> None:
        super().__init__(io.FileIO(file.fileno(), closefd=False))
        self.meter = meter

    def read(self, size: int | None = -1, /) -> bytes:
        if size and limits.ZIP_DIRECTORY_BYTES < size <= os.fstat(self.fileno()).st_size:
            self.meter.count(entries=limits.ENTRIES + 1)
        return super().read(size)


def label(name: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", clean_text(name)))


def walk(
    path: Path, *, name: str, meter: Meter, scratch: Path, only: Sequence[Path] = ()
) -> Generator[File | BadFile, None, None]:
    """Read each file before requesting the next. Of a folder, `only` those files are read, if any are given."""
    try:
        status = path.stat()
    except OSError as error:
        raise BadFile(name, _cannot_open(error)) from None
    if stat.S_ISDIR(status.st_mode):
        found = [_chosen(path, each, meter) for each in only] or list(_in_folder(path, meter))
        yield from _each(found, (0.0, 1.0), scratch, 0)
    elif not stat.S_ISREG(status.st_mode):
        raise BadFile(name, "It is neither a file nor a folder. Save it as a file first.")
    else:
        meter.count(claimed=status.st_size)
        file = File(name, status.st_size, _opener(path), meter, is_alone=True)
        if _is_zip(file):
            with path.open("rb") as stream:
                yield from _in_zip(file, stream, scratch, 1)
        else:
            yield file


def _cannot_open(error: Exception) -> str:
    cause = getattr(error, "strerror", None) or "no reason given"
    return f"It cannot be read ({cause}). Check its path and permissions."


def _unpacks_too_far() -> str:
    return f"It unpacks to more than {limits.in_words(limits.UNPACKED_BYTES)}. Import it in parts."


def _is_zip(file: File) -> bool:
    return file.start(4) in (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")


def is_junk(part: str) -> bool:
    return (part.startswith((".", "~$")) and part not in (".", "..")) or part.lower() in _JUNK


def _is_hidden(part: str) -> bool:
    """Junk that may hold someone's notes, such as .trash, and so is counted."""
    return part.startswith(".") and part not in (".", "..") and not part.lower().startswith(_HOUSEKEEPING)


def _opener(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def _link(name: str) -> OtherFile:
    return OtherFile(name, "It is a link or a device, which is not followed.")


def _chosen(root: Path, path: Path, meter: Meter) -> File | BadFile:
    name = label(path.relative_to(root).as_posix())
    try:
        status = path.lstat()
    except OSError as error:
        return BadFile(name, _cannot_open(error))
    return File(name, status.st_size, _opener(path), meter) if stat.S_ISREG(status.st_mode) else _link(name)


def _in_folder(root: Path, meter: Meter) -> Iterator[File | BadFile]:
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        try:
            paths = sorted(folder.iterdir())
            found = [(path, path.lstat()) for path in paths if not is_junk(path.name)]
        except OSError as error:
            yield BadFile(label(folder.relative_to(root).as_posix()), _cannot_open(error))
            continue
        hidden = [label(path.relative_to(root).as_posix()) for path in paths if _is_hidden(path.name)]
        meter.count(entries=len(found) + len(hidden))
        yield from (OtherFile(name, _HIDDEN) for name in hidden)
        for marker in (folder / name for name in MARKERS if (folder / name).is_dir()):
            meter.vault.see_path(label(marker.relative_to(root).as_posix()).split("/"))
        for path, status in found:
            name = label(path.relative_to(root).as_posix())
            if stat.S_ISDIR(status.st_mode):
                waiting.append(path)
            elif stat.S_ISREG(status.st_mode):
                yield File(name, status.st_size, _opener(path), meter)
            else:
                yield _link(name)


def _each(
    found: list[File | BadFile], span: tuple[float, float], scratch: Path, depth: int
) -> Iterator[File | BadFile]:
    yield from (each for each in found if isinstance(each, BadFile))
    # Side files come last, when it is known whether they belong to an export.
    files = sorted((each for each in found if isinstance(each, File)), key=lambda f: (f.may_be_side_file, f.name))
    share, low = (span[1] - span[0]) / max(sum(file.size for file in files), 1), span[0]
    for each in files:
        high = min(low + share * each.size, span[1])
        file, low = replace(each, span=(low, high)), high
        try:
            if file.may_be_side_file or not (file.meter.opens_zip(file.name) and _is_zip(file)):
                yield file
                continue
            with tempfile.TemporaryFile(dir=scratch) as copy:  # zipfile seeks, which a packed stream does slowly
                middle = (4 * file.span[0] + high) / 5
                copy.writelines(replace(file, span=(file.span[0], middle)).chunks())
                copy.flush()
                yield from _in_zip(replace(file, span=(middle, high)), copy, scratch, depth + 1)
        except BadFile as error:
            yield error


def _in_zip(file: File, stream: IO[bytes], scratch: Path, depth: int) -> Iterator[File | BadFile]:
    with ZipStream(stream, file.meter) as guarded:
        try:
            archive = zipfile.ZipFile(guarded)
        except _DAMAGE:
            if file.suffix not in DOCUMENT_SUFFIXES:
                raise BadFile(file.name, _DAMAGED) from None
            yield file  # for its reader to refuse
            return
        with archive:
            entries = archive.infolist()
            if any(entry.filename in _DOCUMENT_PARTS for entry in entries):
                yield file
                return
            if depth > limits.NESTED_ZIPS:
                raise file.meter.refusal(f"It has zips nested more than {limits.NESTED_ZIPS} deep. Unpack it first.")
            claimed = sum(entry.file_size for entry in entries)
            if claimed > limits.UNPACKED_BYTES:  # by itself, so the files beside it can still go in
                raise BadFile(file.name, _unpacks_too_far())
            file.meter.count(entries=len(entries), claimed=claimed)
            prefix = "" if file.is_alone else f"{file.name}/"
            found = [each for entry in entries if (each := _entry(archive, entry, prefix, file.meter))]
            tops = {"".join(each.name.partition("/")[:2]) for each in found if isinstance(each, File)}
            if file.is_alone and len(tops) == 1 and min(tops).endswith("/"):
                file.meter.vault.wrapper = min(tops)
            yield from _each(found, file.span, scratch, depth)


def _entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, prefix: str, meter: Meter) -> File | BadFile | None:
    name = entry.filename.replace("\\", "/")
    if not entry.flag_bits & 0x800:
        with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so
            name = name.encode("cp437").decode()
    parts = [part for part in name.split("/") if part not in ("", ".", "..")]
    if parts and parts[0] != "__MACOSX":
        meter.vault.see_path((prefix + label("/".join(parts))).split("/"))
    if name.endswith("/") or not parts:
        return None
    name = prefix + label("/".join(parts))
    if junk := next(filter(is_junk, parts), None):
        return OtherFile(name, _HIDDEN) if _is_hidden(junk) else None
    if entry.flag_bits & 1:
        return BadFile(name, "The zip is encrypted. Unpack it with its password, and import the files.")
    if stat.S_ISLNK(entry.external_attr >> 16):
        return _link(name)
    if entry.compress_type not in SAFE_COMPRESSIONS:
        return BadFile(name, "The zip uses a compression other than Deflate. Unpack it, and import the files.")
    return File(name, entry.file_size, partial(archive.open, entry), meter, is_packed=True)


UTF_8 = "utf-8"


def encoding_of(file: File) -> str | None:
    """None if it is not text. Only the start is examined, so ASCII is read as UTF-8."""
    found = chardet.detect(file.start(limits.ENCODING_SAMPLE + 1), max_bytes=limits.ENCODING_SAMPLE)["encoding"]
    return UTF_8 if found == "ascii" else found


def _decoder(encoding: str, errors: str) -> io.IncrementalNewlineDecoder:
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)


def decode(file: File, encoding: str) -> Iterator[str]:
    """Every line ends with a plain line feed."""
    decoder = _decoder(encoding, "strict")
    try:
        yield from filter(None, map(decoder.decode, file.chunks()))
        yield decoder.decode(b"", final=True)
    except UnicodeError:
        reason = f"It begins as {encoding}, but later holds bytes that are not. Save it as UTF-8, or copy it again."
        raise BadFile(file.name, reason) from None


def opening_text(start: bytes, encoding: str) -> str:
    return _decoder(encoding, "replace").decode(start)


def lines(file: File, texts: Iterable[str]) -> Iterator[str]:
    """With their line ends."""
    held: list[str] = []
    size = 0
    for text in texts:
        *whole, rest = text.split("\n")
        if whole:
            whole[0] = "".join([*held, whole[0]])
            held, size = [], 0
            yield from (line + "\n" for line in whole)
        held.append(rest)
        size += len(rest)
        if size > limits.RECORD_SIZE:
            raise too_large(file.name)
    if size:
        yield "".join(held)


def too_large(where: str) -> BadFile:
    limit = limits.in_words(limits.RECORD_SIZE)
    return BadFile(where, f"One conversation, note or row is larger than {limit}. Split it or take it out.")
