"""Recollect's own export: one zip of JSON Lines, which imports back whole. docs/export.md describes it."""
