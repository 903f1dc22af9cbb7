"""Finds what people state about themselves that lasts, by the shapes of English sentences and a small word model."""

from memories.text.identity.questions import answers, kinds_asked
from memories.text.identity.statements import identity_sentences
from memories.text.identity.topics import Kind

__all__ = ["Kind", "answers", "identity_sentences", "kinds_asked"]
