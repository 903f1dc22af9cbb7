"""Reads what a text states, clause by clause, closely enough to tell when another text states otherwise."""

from nlp.facts.parser import Fact, read_facts, subjects_of

__all__ = ["Fact", "read_facts", "subjects_of"]
