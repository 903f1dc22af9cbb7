"""Retrieval: question, candidates, signals, ranker, top results. The entry point is `pipeline.search`."""
