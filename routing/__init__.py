"""The router, the planner, the three levels that answer a message, and the trace of each request."""
