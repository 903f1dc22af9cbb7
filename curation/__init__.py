"""Looking after memories: the curators' admin, and each user's own page."""
