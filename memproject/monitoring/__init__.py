"""Metrics and logs. Neither holds anyone's words or a key."""
