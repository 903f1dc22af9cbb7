"""Runs: scoring a strategy, a gate, answers or routing on a labelled set, and keeping the results."""
