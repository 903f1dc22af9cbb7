"""The context builder: chooses what a model is told, for chat, level 3, MCP and `/v1/context` alike."""
