"""Offline runs: asking for them, performing them, and reading what they found."""
