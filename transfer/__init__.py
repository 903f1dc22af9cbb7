"""Import and export: bringing memories in, and taking them out."""
