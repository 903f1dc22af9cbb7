"""Plumbing that knows nothing of memories."""
