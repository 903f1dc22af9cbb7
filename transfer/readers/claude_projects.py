"""Claude's projects and its own memories. They become documents, since the user did not say them."""

from datetime import datetime
from typing import Any

from memories.documents import DOCUMENT_PREFIX
from memories.services import Draft
from transfer.readers import drafts, omissions
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_id, as_list, as_name, as_object, as_text
from transfer.readers.types import Item, Note

FORMAT = "claude"

_MEMORY = "Claude's memory"


def recognises(record: dict[str, Any], under: str) -> bool:
    return _is_memory(record) or ("uuid" in record and not record.keys().isdisjoint(("prompt_template", "docs")))


def _is_memory(record: dict[str, Any]) -> bool:
    has_files = "memory_files" in record and "account_uuid" in record
    return has_files or "conversations_memory" in record or "project_memories" in record


def read(record: dict[str, Any], reading: ReadContext) -> list[Item]:
    if record.get("is_starter_project"):
        return [reading.leave_out("It is the example project that Claude gives to everyone.")]
    found = _memories(record, reading) if _is_memory(record) else _project(record, reading)
    return found or [reading.leave_out(omissions.NO_TEXT)]


def _note(path: str, title: Any, text: str, time: datetime | None) -> Note:
    title = as_name(title, 500)
    own_id = as_id(f"{DOCUMENT_PREFIX}claude/{path}")
    return Note(Draft(drafts.paragraphs(title, text), timestamp=time, metadata={"title": title}, external_id=own_id))


def _project(record: dict[str, Any], reading: ReadContext) -> list[Item]:
    path, began = f"projects/{as_text(record['uuid'])}", reading.time(record.get("created_at"))
    about = drafts.paragraphs(as_text(record.get("description")), as_text(record.get("prompt_template")))
    found: list[Item] = (
        [_note(path, record.get("name"), about, began)] if about or as_name(record.get("name"), 1) else []
    )
    for number, document in enumerate(map(as_object, as_list(record.get("docs"))), 1):
        if text := as_text(document.get("content")).strip():
            time = reading.time(document.get("created_at")) or began
            found.append(
                _note(f"{path}/{as_text(document.get('uuid')) or number}", document.get("filename"), text, time)
            )
        else:
            found.append(reading.leave_out(omissions.FILE))
    return found


def _memories(record: dict[str, Any], reading: ReadContext) -> list[Item]:
    projects = record.get("project_memories")
    by_project = as_object(projects) or {str(number): each for number, each in enumerate(as_list(projects), 1)}
    texts = [("memory", _MEMORY, record.get("conversations_memory"), record)]
    texts += [(f"memory/{key}", f"{_MEMORY} of a project", each, record) for key, each in by_project.items()]
    for file in map(as_object, as_list(record.get("memory_files"))):
        path = as_text(file.get("path")).strip("/")
        texts.append((f"memory/{path}", f"{_MEMORY}: {path}", file.get("content"), file))
    return [
        _note(path, title, text, reading.time(holder.get("updated_at")))
        for path, title, value, holder in texts
        if (text := drafts.words_in(value, "\n\n").strip())
    ]
