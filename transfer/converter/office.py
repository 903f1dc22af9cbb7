"""Word, PowerPoint, Excel, OpenDocument, RTF and EPUB, through anydoc's document model.

Its own Markdown has escapes and emphasis, which would show in quotes and split words: "\\$5", "**bo**ld". Its hosted
OCR belongs to those Markdown functions, which are never called.
"""

import io
import re
import zipfile
from collections.abc import Iterable
from xml.etree import ElementTree

import anydoc

from transfer.converter.tables import as_table
from transfer.converter.types import Converted, Refused, Sheet

_PROPERTIES = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_CELLS = re.compile(r"xl/(?:worksheets/[^/]+|sharedStrings)\.xml")
_HIDDEN = re.compile(rb"(<(?:\w+:)?(?:row|col) [^<>]*?)\bhidden=\"(?:1|true)\"")
_STRING = re.compile(rb"<(?:\w+:)?t(?: [^<>]*)?>[^<]+(?=</)")
_LINE_END = re.compile(rb"(?:\r|&#13;|_x000D_)?(?:\n|&#10;|&#xA;)")
_BREAK = "\U0010fffd"  # a private character, which stands in for a cell's line break


def convert(data: bytes) -> Converted:
    is_package = data.startswith(b"PK")
    try:
        format = anydoc.format_from_bytes(data)
        document = anydoc.to_document(_with_whole_cells(data) if format == "xlsx" and is_package else data)
    except anydoc.EncryptedError:
        raise Refused("encrypted") from None
    except anydoc.ResourceLimitError:
        raise Refused("large") from None
    except anydoc.UnsupportedError:
        raise Refused("unknown") from None
    properties = _properties(data) if is_package else {}
    title = properties.get("title", "")
    date = "" if format == "epub" else properties.get("modified") or properties.get("date", "")
    if format in ("xlsx", "ods"):
        return Converted(format, title=title, date=date, sheets=_sheets(document.blocks))
    writer = _Writer(document)
    notes = [f"[^{writer.numbers[note.id]}]: {writer.blocks(note.blocks)}" for note in document.notes]
    text = "\n\n".join([writer.blocks(document.blocks), *notes])
    if format != "epub" and text.startswith("#"):  # the title among the properties is often a template's
        title = ""
    return Converted(str(format), text, title, date)


def _properties(data: bytes) -> dict[str, str]:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        parts = [package.read(name) for name in package.namelist() if _PROPERTIES.fullmatch(name)][:1]
    try:
        elements = [element for part in parts for element in ElementTree.fromstring(part).iter()]
    except ElementTree.ParseError:  # the text is still good
        return {}
    return {element.tag.rpartition("}")[2]: element.text or "" for element in reversed(elements)}


def _with_whole_cells(data: bytes) -> bytes:
    """anydoc leaves out the rows that a filter hides, and joins a cell's lines. A sheet saved as CSV keeps both."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as package, zipfile.ZipFile(copy, "w") as changed:
        for name in package.namelist():
            part = package.read(name)
            if _CELLS.fullmatch(name):
                part = _STRING.sub(lambda found: _LINE_END.sub(_BREAK.encode(), found[0]), _HIDDEN.sub(rb"\1", part))
            changed.writestr(name, part)
    return copy.getvalue()


def _sheets(blocks: Iterable[anydoc.Block]) -> list[Sheet]:
    """Each is a table, below its name if there are several."""
    sheets, name, writer = [], "", _Writer()
    for block in blocks:
        if block.table:
            rows = [[cell.replace(_BREAK, "\n").strip() for cell in row] for row in writer.rows(block.table)]
            sheets.append(Sheet(name, rows))
        name = writer.inline(block.content or ())
    return sheets


class _Writer:
    def __init__(self, document: anydoc.Document | None = None) -> None:
        self.numbers = {note.id: number for number, note in enumerate(document.notes if document else (), 1)}

    def blocks(self, blocks: Iterable[anydoc.Block], gap: str = "\n\n") -> str:
        return gap.join(text for block in blocks if (text := self._block(block).strip()))

    def rows(self, table: anydoc.Table) -> list[list[str]]:
        return [[self.blocks(slot.cell.blocks, "\n") if slot.cell else "" for slot in row] for row in table.grid]

    def inline(self, content: Iterable[anydoc.Inline]) -> str:
        return "".join(map(self._piece, content))

    def _block(self, block: anydoc.Block) -> str:
        if block.kind == "heading":
            words = " ".join(self.inline(block.content or ()).split())
            return words and f"{'#' * min(block.level or 1, 6)} {words}"
        if items := block.list:
            return "\n".join(self._item(items, number, item) for number, item in enumerate(items.items, items.start))
        if table := block.table:
            rows = self.rows(table)
            return as_table(rows) if table.kind == "data" else "\n\n".join(cell for row in rows for cell in row if cell)
        if block.kind == "block_quote":  # a slide's notes too
            return re.sub(r"(?m)^(?=.)", "> ", self.blocks(block.blocks or ()))
        if block.kind == "code_block":
            return f"```\n{block.text}\n```"
        return block.text or self.inline(block.content or ())

    def _item(self, items: anydoc.List, number: int, item: anydoc.ListItem) -> str:
        marker = item.marker_label or _marker(items.marker, number)
        return f"{marker} " + self.blocks(item.blocks, "\n").replace("\n", "\n" + " " * (len(marker) + 1))

    def _piece(self, piece: anydoc.Inline) -> str:
        match piece.kind:
            case "link":
                words, target = self.inline(piece.content or ()), piece.target
                address = target.value.removeprefix("mailto:") if target and target.kind == "external" else ""
                return words if address.rstrip("/") in words else f"{words} ({address})"
            case "image":
                return f" {piece.alt} " if piece.alt else ""
            case "note_ref":
                return f"[^{self.numbers[piece.note_id]}]" if piece.note_id in self.numbers else ""
            case "line_break":
                return "\n"
            case "checkbox":
                return "[x] " if piece.checked else "[ ] "
        text = piece.text or ""
        return f"~~{text}~~" if piece.style and piece.style.strike and text.strip() else text  # it no longer holds


def _marker(kind: str, number: int) -> str:
    """As it is printed, since the text may refer to "clause b"."""
    if kind == "bullet":
        return "-"
    label = str(number)
    if kind.endswith("alpha") and 0 < number <= 26:
        label = chr(ord("a") + number - 1)
    elif kind.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
    return f"{label.upper() if kind.startswith('upper') else label}."
