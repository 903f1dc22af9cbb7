"""Facts that change: finds the statements that newer ones replace, and keeps the links between them."""

from memories.changes.detect import note_changes, note_links
from memories.changes.links import restore, settle, supersede, undo

__all__ = ["note_changes", "note_links", "restore", "settle", "supersede", "undo"]
