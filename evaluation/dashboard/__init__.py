"""The dashboard: how good, fast and cheap this instance is."""
