"""The REST routes of memories and conversations."""
