"""Memories and conversations: writing, indexing, retrieval and forgetting."""
