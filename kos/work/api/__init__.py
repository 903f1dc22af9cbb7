"""The REST routes of threads, plans and session state."""
