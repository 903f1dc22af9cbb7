"""An import has two passes: the first stores text, searchable by keyword, and the second embeds it."""
