"""Markdown pages that link to one another. Each owns a memory, so one pipeline searches everything."""
