"""Finds which memories and pages a model's text was written from."""

from collections.abc import Sequence

from accounts.access import Scope
from accounts.move_checks import readers_of
from kos.wiki import naming
from kos.wiki.models import Page
from kos.wiki.selectors import pages_of
from memories.deletion import leaks
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from memories.selectors import visible_memories
from memories.wiki_hooks import Origin
from nlp.links import Markdown
from nlp.terms import query_terms

_MIN_SHARED_TERMS = 3


def revealed_memories(scope: Scope, text: str, in_view: Sequence[Hit]) -> list[Memory]:
    """The memories in `in_view` that still exist and whose content the text reveals."""
    terms, read = {0: frozenset(query_terms(text))}, [hit.memory.pk for hit in in_view]
    return [each for each in visible_memories(scope).filter(pk__in=read) if leaks.revealing_texts(each, terms, read)]


def hidden_from_readers(workspace_id: int, others: Sequence[Memory]) -> set[int]:
    """The ids of the memories that some reader of the workspace may not read."""
    readers = readers_of({workspace_id, *(each.workspace_id for each in others)})
    return {each.pk for each in others if not readers[workspace_id] <= readers[each.workspace_id]}


def with_sources_line(scope: Scope, text: str, in_view: Sequence[Hit], sources: Sequence[Memory]) -> str:
    """Appends links to the pages that the text repeats, or whose passages share several terms with it."""
    pages, terms = pages_of(scope, (hit.memory.pk for hit in in_view)), set(query_terms(text))
    used = [
        pages[hit.memory.pk]
        for hit in in_view
        if hit.memory.pk in pages
        and (hit.memory in sources or len(terms.intersection(query_terms(hit.excerpt))) >= _MIN_SHARED_TERMS)
    ]
    last_line = text.rstrip().rpartition("\n")[2]
    named = {naming.key(each.target) for each in Markdown(last_line).references} if "Sources" in last_line else set()
    links = [f"[[{naming.link_name(page)}]]" for page in dict.fromkeys(used) if named.isdisjoint(page.names)]
    if not links:
        return text
    return text.rstrip() + (", " if named else "\n\nSources: ") + ", ".join(links) + "\n"


def is_model_written(page: Page) -> bool:
    origins = {page.origin, *page.revisions.values_list("origin", flat=True)}
    return origins <= {Origin.MODEL, Origin.RENAME}
