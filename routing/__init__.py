"""What a message needs, the three levels that answer it, and the trace of each request."""
