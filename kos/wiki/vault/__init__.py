"""Import and export of Obsidian and Foam vaults."""
