"""Talking to PostgreSQL with the least work, for what runs on every request."""
