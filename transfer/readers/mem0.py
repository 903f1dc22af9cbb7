"""What mem0's get_all gives, and OpenMemory's export."""

from typing import Any

from memories.services import Draft
from transfer.readers import drafts
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.types import BadRecord, Item, Note

FORMAT = "mem0"

_KEPT = ("user_id", "agent_id", "run_id", "app_id", "app_name", "actor_id")
_OWN = {*_KEPT, "hash", "state", "categories", "metadata_"}
_PLAIN = {"id", "memory", "content", "created_at", "updated_at", "metadata", "score"}


def recognises(record: dict[str, Any], under: str) -> bool:
    if "memory" not in record and not (under == "memories" and "content" in record):
        return False
    # Anybody may name a field "memory". With other fields and none of mem0's, the generic reader keeps more.
    return not _OWN.isdisjoint(record) or (record.keys() <= _PLAIN and (under != "" or "id" in record))


def read(record: dict[str, Any], reading: ReadContext) -> Item:
    if as_text(record.get("state")).lower() == "deleted" or record.get("deleted_at"):
        return reading.leave_out("It was deleted.")
    text = as_text(record.get("memory") or record.get("content"))
    if not text.strip():
        raise BadRecord("It has no text.")
    metadata = {key: record[key] for key in _KEPT if record.get(key)}
    if tags := [each for each in as_list(record.get("categories")) if isinstance(each, str)]:
        metadata["tags"] = tags
    metadata |= as_object(record.get("metadata") or record.get("metadata_"))
    return Note(
        Draft(
            text,
            timestamp=reading.strict_time(
                record.get("created_at") or record.get("timestamp") or record.get("updated_at")
            ),
            metadata=drafts.fit_metadata(metadata, reading.warn),
            external_id=drafts.as_id(record.get("id")),
        )
    )
