"""Facts that change: finds the statements that newer ones replace, and keeps the links between them."""

from memories.changes.links import restore, settle, supersede, undo
from memories.changes.noting import note_changes

__all__ = ["note_changes", "restore", "settle", "supersede", "undo"]
