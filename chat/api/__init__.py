"""Chat over HTTP (native and OpenAI), the MCP server, and the routes that the chat page uses."""
