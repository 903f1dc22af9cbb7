"""Turns a file's bytes into text, whatever its encoding and line ends."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import charset_normalizer

from transfer.readers import limits
from transfer.readers.errors import BadFile
from transfer.readers.files import File

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = bytes([*range(9), *range(14, 27)])
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f\ufffd\ue300-\uf8ff]")
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "koi8_r", "cp932", "gb18030", "cp949", "big5"]


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    even, odd = start[:1000:2], start[1:1000:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if len(high) > 1 and high.count(0) > len(high) / 2 and low.count(0) <= len(low) / 20:
            return encoding
    return None


def _other_encoding(sample: bytes, warn: Callable[[str], None], has_utf_8: bool) -> codecs.IncrementalDecoder:
    """For a sample that is not UTF-8."""
    lenient = sample.decode(errors="replace")
    bad = lenient.count("\ufffd")
    if has_utf_8 or len(lenient) - len(lenient.encode("ascii", "ignore")) >= 2 * bad:
        warn("Some of it is not UTF-8, and was read as Windows-1252.")
        return codecs.getincrementaldecoder("utf-8")("windows-1252")
    # Western text has an accent here and there. Statistics are poor at that, and good at whole words of other scripts.
    encoding = "cp1252"
    high = len(sample) - len(sample.decode("ascii", "ignore"))
    in_words = sum(map(len, re.findall(rb"[\x80-\xff]{4,}", sample)))
    if in_words > high / 3 and (best := charset_normalizer.from_bytes(sample, cp_isolation=_OTHER_SCRIPTS).best()):
        encoding = best.encoding
        warn(f"It was read as {encoding}, which is a guess. If the text looks wrong, save it as UTF-8.")
    return codecs.getincrementaldecoder(encoding)("replace")


def decode(chunks: Iterable[bytes], warn: Callable[[str], None], *, is_whole: bool = True) -> Iterator[str]:
    """Every line ends with a plain line feed."""
    decoder: codecs.IncrementalDecoder | None = None
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    has_utf_8 = False
    for chunk, is_last in chain(((chunk, False) for chunk in chunks), [(b"", is_whole)]):
        is_first = decoder is None
        if decoder is None:
            wide = _wide_encoding(chunk)
            decoder = codecs.getincrementaldecoder(wide or "utf-8")("replace" if wide else "strict")
            chunk = chunk.removeprefix(codecs.BOM_UTF8)
        try:
            text = decoder.decode(chunk, is_last)
        except UnicodeDecodeError as error:
            decoder = _other_encoding(error.object, warn, has_utf_8)
            text = decoder.decode(error.object, is_last)
        has_utf_8 = has_utf_8 or not text.isascii()
        if text := newlines.decode(text.lstrip("\ufeff") if is_first else text, is_last):
            yield text


def opening_text(start: bytes) -> str | None:
    """The text that a file's first bytes hold, or None if they are not text."""
    # Images are many, and guessing an encoding for each would be slow.
    if not _wide_encoding(start) and len(start) - len(start.translate(None, _CONTROLS)) > len(start) / 50 + 2:
        return None
    text = "".join(decode([start], lambda _: None, is_whole=False))
    is_utf_8 = "\ufffd" not in start.decode(errors="replace")
    # A stray NUL does not make a text binary.
    return text if len(_NOT_TEXT.findall(text)) <= len(text) / 50 + 2 * is_utf_8 else None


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
