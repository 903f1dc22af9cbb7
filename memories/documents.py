"""Tells documents from what a person said."""

from memories.models import Memory, MemoryType

DOCUMENT_PREFIX = "file:"  # of the external id of an imported document
MESSENGER_KEY = "messenger"  # in the metadata of what was said to other people, and so instructs no assistant
_MAX_NOTE_CHARS = 4000  # characters; a longer note is a document too


def is_document(memory: Memory) -> bool:
    is_file = (memory.external_id or "").startswith(DOCUMENT_PREFIX)
    return memory.type == MemoryType.NOTE and (is_file or len(memory.content) > _MAX_NOTE_CHARS)


def is_first_hand(memory: Memory) -> bool:
    """Whether a person speaks in it. In a document, "I" may be anybody."""
    if is_document(memory):
        return False
    if memory.role == "user":
        return memory.type in (MemoryType.MESSAGE, MemoryType.NOTE)
    return memory.role is None and memory.type == MemoryType.NOTE
