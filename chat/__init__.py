"""Chat: one pipeline behind the websocket, the HTTP APIs and the page."""
