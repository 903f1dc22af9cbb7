"""Chat: one handler that remembers, its thin edges, and the page."""
