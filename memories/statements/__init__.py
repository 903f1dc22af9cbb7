"""What people tell, indexed clause by clause. Profiles, changed facts, context and forgetting build on it."""
