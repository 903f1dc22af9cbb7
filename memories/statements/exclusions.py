"""Keeps the clauses that the user took out of their profile out of it, also through edits."""

from django.db.models import Exists, OuterRef

from memories.models import Memory
from memories.statements.models import Exclusion

# For a query on statements. Any overlap counts, since a memory that is read again may be split in other places.
IS_EXCLUDED = Exists(
    Exclusion.objects.filter(memory=OuterRef("memory"), start__lt=OuterRef("end"), end__gt=OuterRef("start"))
)


def follow_edit(memory: Memory, content: str) -> None:
    """Call it with the memory as stored, before it gets the new `content`. A clause that is reworded is a new one."""
    for exclusion in Exclusion.objects.filter(memory=memory) if content != memory.content else ():
        clause = memory.content[exclusion.start : exclusion.end]
        # Removing its neighbour may change its first letter and its last mark.
        core = clause[1:].rstrip(".,;!?")
        if core and (found := content.find(core, 1)) > 0:
            exclusion.start, exclusion.end = found - 1, found + len(core)
            exclusion.save()
        else:
            exclusion.delete()
