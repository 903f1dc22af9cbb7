"""Threads of work, daily plans and session state."""
