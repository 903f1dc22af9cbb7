"""Gemini's part of "My Activity" as HTML, which is Takeout's default: a card for each prompt."""

import html
import re
from collections.abc import Iterable, Iterator

from transfer.readers import files, gemini, limits
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_text
from transfer.readers.gemini import Activity
from transfer.readers.stamps import Stamps
from transfer.readers.types import BadRecord, Unsupported

_CARD = '<div class="outer-cell'
_CELL = re.compile(r'<div class="content-cell[^<>]*>')
_BREAK, _TAG = re.compile(r"<br ?/?>\n?"), re.compile(r"<[^<>]*>")
_REPLY = re.compile(r"<(?:p|h\d|ul|ol|pre|table|blockquote|div)\b")  # a prompt has no markup but links and breaks
_STAMP = re.compile(r"(?=.*\d{4}).{6,40}\d[:.]\d\d[:.]\d\d.{0,20}")
_FILES = re.compile(r"(?:Attached \d+ files?|\d+ generated images?)\.|-\s+<a .*</a>")
_STYLES_CHARS = 1_000_000  # the first card comes after a long style sheet


def _start(reading: ReadContext) -> str:
    assert reading.encoding
    return files.opening_text(reading.file.start(_STYLES_CHARS), reading.encoding)


def recognises(reading: ReadContext) -> bool:
    is_page = reading.head.lstrip().startswith("<") and "mdl-" in reading.head
    return is_page and 'class="header-cell' in _start(reading).partition(_CARD)[2]


def _cards(texts: Iterable[str], name: str) -> Iterator[str]:
    """The first is the head of the page."""
    rest = ""
    for text in texts:
        *whole, rest = (rest + text).split(_CARD)
        yield from whole
        if len(rest) > limits.RECORD_SIZE:
            raise files.too_large(name)
    yield rest


def read(reading: ReadContext) -> None:
    if not gemini.PRODUCT.search(_CELL.split(_start(reading).partition(_CARD)[2], 1)[0]):
        raise Unsupported(reading.file.name, "a Google Takeout activity list")
    cards, stamps, found = _cards(reading.text(), reading.file.name), Stamps(reading), []
    next(cards)
    for number, card in enumerate(cards, 1):
        with reading.record(f"item {number}"):
            found.append(_activity(as_text(card), stamps))
    gemini.add_chats(found, reading)


def _activity(card: str, stamps: Stamps) -> Activity:
    _, *cells = _CELL.split(card)
    if not cells or "</div>" not in cells[0]:
        raise BadRecord("The page is cut short. Download or copy the file again.")
    body = cells[0].rpartition("</div>")[0] if len(cells) > 1 else cells[0]
    end = reply.start() if (reply := _REPLY.search(body)) else len(body)
    lines = [line for line in _BREAK.split(body[:end]) if not _FILES.fullmatch(html.unescape(line).strip())]
    texts = [html.unescape(_TAG.sub("", line)) for line in lines]
    at = next((at for at in range(len(texts) - 1, 0, -1) if _STAMP.fullmatch(texts[at].strip())), None)
    if at is None:
        raise BadRecord("Its time cannot be read. Export it as JSON.")
    link = gemini.LINK.search("".join(cells[1:]))
    reply_html = ("<br>".join(filter(str.strip, lines[at + 1 :])) + body[end:]).strip()
    return Activity("\n".join(texts[:at]), reply_html, stamps.read(texts[at]), link[1] if link else "")
