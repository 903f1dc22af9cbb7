"""Measures the served pipeline: on labelled sets (runs), on labelled traces (labels) and live (experiments)."""
