"""Recollect as a client of the MCP servers that the operator added."""
