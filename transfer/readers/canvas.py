"""An Obsidian canvas. Its cards' words become a page of the vault."""

import json
import posixpath
from typing import Any

from memories.documents import DOCUMENT_PREFIX
from memories.services import Draft
from nlp.links import MARKDOWN_SUFFIX
from transfer.readers import drafts, limits
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.types import BadFile, Note

SUFFIX = ".canvas"


def recognises(reading: ReadContext) -> bool:
    return reading.file.suffix == SUFFIX


def read(reading: ReadContext) -> None:
    name = reading.file.name
    if reading.file.size > limits.CANVAS_BYTES:
        raise BadFile(name, f"The canvas is larger than {limits.in_words(limits.CANVAS_BYTES)}. Split it.")
    source = as_text("".join(reading.text()))
    if (text := text_of(source)) is None:
        raise BadFile(name, "The canvas is damaged. Open it in Obsidian, and save it again.")
    reading.formats.add("markdown")
    reading.file.meter.vault.has_canvas = True
    metadata = {"source": name, "title": posixpath.basename(name)}
    draft = Draft(text, metadata=metadata, external_id=drafts.as_id(DOCUMENT_PREFIX + name))
    reading.add(Note(draft, file_text=text))


def text_of(source: str) -> str | None:
    """As Markdown: the cards, and then the labels of the arrows. None if it is not JSON."""
    try:
        canvas = as_object(json.loads(source))
    except (ValueError, RecursionError):
        return None
    return drafts.paragraphs(
        *(_words(as_object(each)) for key in ("nodes", "edges") for each in as_list(canvas.get(key)))
    )


def _words(card: dict[str, Any]) -> str:
    if file := as_text(card.get("file")):
        return f"[[{MARKDOWN_SUFFIX.sub('', file)}{as_text(card.get('subpath'))}]]"
    return as_text(card.get("text") or card.get("url") or card.get("label"))
