"""The ways in. Each turns a request into an Ask, and the handler's events into its own shape."""
