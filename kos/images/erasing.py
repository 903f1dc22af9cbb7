"""Images' part in forgetting: one that was drawn from a memory goes with it."""

from kos.images.models import Image
from kos.tools.shapes import Caller
from kos.work.erasing import drawn_on
from memories import quoting
from memories.forgetting import Forgetting
from memories.models import Memory
from memories.text.terms import query_terms


def repeated_by(caller: Caller, prompt: str) -> set[int]:
    """The memories that a model's prompt gives away. It is not kept, so this cannot wait until one is forgotten."""
    seen, terms = drawn_on(caller, prompt), {0: frozenset(query_terms(prompt))}
    others = Memory.objects.filter(pk__in=seen).exclude(pk=caller.question or 0)
    return {memory.pk for memory in others if quoting.giving_away(memory, terms, seen)}


def erase(forgetting: Forgetting) -> None:
    for batch in forgetting.memory_ids.batches():
        Image.objects.filter(given__overlap=batch).delete()
