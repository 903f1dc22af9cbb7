"""Facts that change: finds the statements that newer ones replace, and keeps the links between them."""

from memories.changes.detect import note_changes
from memories.changes.links import restore, settle, supersede, undo

__all__ = ["note_changes", "restore", "settle", "supersede", "undo"]
