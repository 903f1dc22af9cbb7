"""One registry for built-in and MCP tools: what there is, which fit a message, and running them."""
