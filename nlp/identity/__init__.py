"""Finds what people state about themselves that lasts, by the shapes of English sentences and a small word model."""

from nlp.identity.questions import answers, kinds_asked
from nlp.identity.statements import identity_sentences
from nlp.identity.topics import Kind

__all__ = ["Kind", "answers", "identity_sentences", "kinds_asked"]
