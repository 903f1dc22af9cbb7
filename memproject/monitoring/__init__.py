"""Metrics and logs. Neither contains users' text or keys."""
