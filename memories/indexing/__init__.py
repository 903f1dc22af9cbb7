"""What is derived from a memory so that it can be found: passages, vectors, postings and statements."""
