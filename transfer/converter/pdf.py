"""PDF, through PDFium. anydoc refuses a whole PDF if one page is a scan or a table of contents."""

import ctypes
import io
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress

import pypdf
import pypdfium2 as pdfium
from pypdfium2 import raw

from transfer.converter.pdf_layout import Line, text_of
from transfer.converter.types import Converted, Refused

_EARLIER_SECONDS = 60  # half of what a conversion may take
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_LETTER = re.compile(r"\w")
_BOLD = re.compile(rb"bold|black|heavy|cmbx", re.IGNORECASE)
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)(\d{6}|\d{4}|\d\d)?(?:(Z)|([+-]\d\d)'?(\d\d)?)?")


def convert(data: bytes) -> Converted:
    try:
        document = pdfium.PdfDocument(data)  # one that is encrypted only to forbid printing opens
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Refused("encrypted" if is_locked else "damaged") from None
    pages, broken = [], 0
    for number in range(len(document)):
        try:
            page = document[number]
            characters = page.get_textpage()
        except pdfium.PdfiumError:
            broken += 1
            continue
        text = characters.get_text_range(errors="replace")
        if lines := list(_lines(characters, text)):
            pages.append(lines)
        page.close()
    if broken and not pages:
        raise Refused("damaged")
    details, unread = document.get_metadata_dict(), len(document) - len(pages)
    return Converted(
        "pdf",
        text_of(pages),
        details["Title"],
        _date(details["CreationDate"] or details["ModDate"]),
        earlier=_as_first_released(data),
        warning=f"{unread} of its {len(document)} pages gave no text." if unread else "",
    )


def _as_first_released(data: bytes) -> str:
    """The text as version 0.1 stored it. Tombstones are hashes, so only the very same text finds one."""
    texts, until = [], time.monotonic() + _EARLIER_SECONDS
    with suppress(Exception):  # pypdf raises errors of every kind, and then 0.1 stored nothing either
        for page in pypdf.PdfReader(io.BytesIO(data)).pages:
            if time.monotonic() > until:
                return ""
            with suppress(Exception):
                texts.append(page.extract_text().strip())
    return "\n\n".join(filter(None, texts))


def _lines(characters: pdfium.PdfTextPage, text: str) -> Iterator[Line]:
    end = units = 0  # PDFium counts in UTF-16
    for found in _LINE.finditer(text):
        first = units + found.start() - end
        end, units = found.end(), first + len(found[0].encode("utf-16-le")) // 2
        first += word.start() if (word := _LETTER.search(found[0])) else 0  # a bullet has its own font
        (size, is_bold, top), (last_size, ends_bold, bottom) = (_style(characters, at) for at in (first, units - 1))
        yield Line(found[0], min(size, last_size), is_bold and ends_bold, top, bottom)


def _style(characters: pdfium.PdfTextPage, place: int) -> tuple[float, bool, float]:
    """A character's size in points, whether it is bold, and the height of its baseline."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(characters, place)
    matrix, font, x, y = raw.FS_MATRIX(), ctypes.create_string_buffer(128), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(characters, index, matrix)
    raw.FPDFText_GetFontInfo(characters, index, font, len(font), None)
    raw.FPDFText_GetCharOrigin(characters, index, x, y)
    size = raw.FPDFText_GetFontSize(characters, index) * math.hypot(matrix.c, matrix.d)
    return round(2 * size) / 2, bool(_BOLD.search(font.value)), y.value


def _date(written: str) -> str:
    if not (found := _DATE.match(written)):
        return written
    year, month, day, time, utc, hours, minutes = found.groups("")
    return f"{year}{month}{day}T{time:0<6}{utc or (hours and hours + (minutes or '00'))}"
