"""Benchmarks of speed and faults, and the training of the shipped weights. Nothing imports this package."""
