"""Turns a file's bytes into text, and text into lines."""

import codecs
import io
from collections.abc import Iterable, Iterator

import chardet

from transfer.readers import limits
from transfer.readers.errors import BadFile
from transfer.readers.files import File

UTF_8 = "utf-8"


def encoding_of(file: File) -> str | None:
    """None if it is not text. Only the start of a large file is examined, so ASCII is read as its superset."""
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
