"""Reads every import format into chats and notes. Nothing here touches the database."""

from transfer.readers.shapes import Chat, Item, NeedsAnswer, Note, Skipped, Unreadable
from transfer.readers.source import Source, open_source

__all__ = ["Chat", "Item", "NeedsAnswer", "Note", "Skipped", "Source", "Unreadable", "open_source"]
