"""Clears the traces of forgotten memories."""

from routing.models import Trace

FORGOTTEN = "Cleared, because a memory that it touched was forgotten."


def erase(memory_ids: list[int]) -> None:
    """A question can give away what it was about, so its words go. The figures stay."""
    touched = Trace.objects.filter(memories__overlap=memory_ids)
    touched.update(query="", reason=FORGOTTEN, candidates=[], contributions=None, sources=[], memories=[])
