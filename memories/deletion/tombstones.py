"""Keyed hashes of forgotten texts, so that an import or a resent history does not bring them back."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import islice

from django.db import connection

from core.crypto import keyed_hash
from memories.models import Conversation, Memory

ANYWHERE = "\0"  # the place of a text whose conversation cannot be told, as when a client sends only its end
_INSERT = """
    INSERT INTO memories_mark (owner_id, digest) SELECT * FROM unnest(%s::bigint[], %s::text[]) ON CONFLICT DO NOTHING
"""
_MARKED = "SELECT digest FROM memories_mark WHERE owner_id = ANY(%s) AND digest = ANY(%s)"


def place_of(conversation: Conversation | None) -> str:
    return (conversation.external_id or conversation.opening) if conversation else ""


def mark_of(content: str, timestamp: datetime | None, place: str) -> str:
    """A text is known by its time, or else by where it stood. The same words said anew are not the same memory."""
    return keyed_hash(content.strip(), timestamp.astimezone(UTC).isoformat() if timestamp else ("in", place))


def leave(memories: Iterable[Memory]) -> None:
    marks = (
        (memory.owner_id, mark_of(memory.content, *known_by))
        for memory in memories
        for known_by in ((memory.timestamp, ""), (None, place_of(memory.conversation)), (None, ANYWHERE))
    )
    with connection.cursor() as cursor:
        while batch := list(islice(marks, 10_000)):
            cursor.execute(_INSERT, [list(column) for column in zip(*batch, strict=True)])


def marked(owner_ids: Sequence[int], digests: Sequence[str]) -> set[str]:
    """Those of the digests that have a tombstone."""
    with connection.cursor() as cursor:
        cursor.execute(_MARKED, [list(owner_ids), list(digests)])
        return {digest for (digest,) in cursor.fetchall()}
