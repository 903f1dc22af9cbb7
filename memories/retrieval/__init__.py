"""One pipeline: question, candidates, signals, ranker, cut. `pipeline.search` is the way in."""
