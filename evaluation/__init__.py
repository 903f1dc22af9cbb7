"""Labelled sets, runs, fitting and benchmarks. It has no retrieval code of its own."""
