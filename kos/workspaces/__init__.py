"""Workspaces as their users see them: over REST, and on the sharing page. `accounts.sharing` changes them."""
