"""Markdown pages that link to one another. A page's text is a memory, so one pipeline searches both."""
