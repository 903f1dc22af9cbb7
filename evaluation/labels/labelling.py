"""Writes a curator's labels, and forgets them."""

from evaluation.labels.models import Label


def erase(_memory_ids: list[int]) -> None:
    """Runs after routing's eraser. A memory's own labels go by cascade; these are of questions that were cleared."""
    Label.objects.filter(trace__query="").delete()
