"""Speed, measured as a client sees it: through HTTP, against a scratch instance."""
