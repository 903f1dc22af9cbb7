"""Reads every import format into chats and notes. Nothing here touches the database."""

from transfer.readers.source import Source, open_source
from transfer.readers.types import Chat, Item, NeedsAnswer, Note, Skipped, Unreadable

__all__ = ["Chat", "Item", "NeedsAnswer", "Note", "Skipped", "Source", "Unreadable", "open_source"]
