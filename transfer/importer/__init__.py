"""An import stores its file in short transactions, searchable by keyword at once, and is embedded afterwards."""
