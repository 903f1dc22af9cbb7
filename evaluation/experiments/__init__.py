"""Experiments: policies compared on live traffic."""
