"""Reviewing and correcting memories: the admin, and each user's "My memory" pages."""
