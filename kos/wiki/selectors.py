"""Reads of the wiki. A page outside the scope is treated everywhere as if it did not exist."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Lower
from django.http import Http404

from accounts.access import Scope
from kos.wiki.models import Link, Page, page_pk
from kos.wiki.naming import PageResolver, key
from memories.models import MemoryType
from memories.retrieval.pipeline import Hit, Search, search
from memories.search_results import worth_listing
from memories.selectors import Filters, find_memories
from nlp.links import is_attachment
from nlp.terms import query_terms


@dataclass(frozen=True)
class Neighbours:
    links: list[Page] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # names in links that lead nowhere, as they are written
    backlinks: list[Page] = field(default_factory=list)


def visible_pages(scope: Scope) -> QuerySet[Page]:
    return Page.objects.filter(workspace_id__in=scope.workspace_ids)


def get_page(scope: Scope, public_id: str) -> Page:
    try:
        return visible_pages(scope).select_related("memory", "editor").get(pk=page_pk(public_id) or 0)
    except Page.DoesNotExist:
        raise Http404("There is no such page.") from None


def find_page(scope: Scope, name: str) -> Page | None:
    """By title, alias, file name or the end of its path, in any case. The user's own comes first."""
    names = [key(name)]
    return PageResolver(scope.workspace_ids, names).find(names, own=scope.own_unless_named(None).workspace_ids)


def pages_of(scope: Scope, memory_ids: Iterable[int]) -> dict[int, Page]:
    return visible_pages(scope).in_bulk(list(memory_ids))


def list_pages(scope: Scope, *, title: str = "", prefix: str = "", tag: str = "", q: str = "") -> QuerySet[Page]:
    """Ordered by title."""
    pages = visible_pages(scope)
    if title:
        pages = pages.filter(names__contains=[key(title)])
    if prefix:
        pages = pages.filter(Q(title__istartswith=prefix) | Q(path__istartswith=prefix))
    if tag:
        pages = pages.filter(tags__contains=[tag.lstrip("#").lower()])
    if q:
        with_words = find_memories(scope, Filters(type=MemoryType.PAGE, q=q)).order_by().values("pk")
        pages = pages.filter(Q(pk__in=with_words) | Q(title__icontains=q))
    return pages.order_by(Lower("title"), "pk")


def completions(scope: Scope, typed: str, limit: int) -> list[Page]:
    """Pages with `typed` in a name: title prefixes first, then the most recently edited."""
    pages = visible_pages(scope).alias(
        text=Func("names", Value(" "), function="array_to_string", output_field=TextField())
    )
    matching = pages.filter(text__contains=key(typed)).alias(begins=Q(title__istartswith=typed))
    return list(matching.order_by("-begins", "-updated_at")[:limit])


def search_pages(scope: Scope, text: str, limit: int, strategy: str = "default") -> list[tuple[Page, Hit]]:
    """The pages that are relevant to the text, best first."""
    hits = worth_listing(text, search(scope, Search(text, limit, strategy, types=(MemoryType.PAGE,))).hits)
    pages = pages_of(scope, (hit.memory.pk for hit in hits))
    found = [(pages[hit.memory.pk], hit) for hit in hits if hit.memory.pk in pages]
    # An empty page's vector is near to every short text, so only its names and tags can match.
    terms = set(query_terms(text))
    return [
        (page, hit)
        for page, hit in found
        if page.content.strip() or terms.intersection(query_terms(" ".join([*page.names, *page.tags])))
    ]


def neighbours_of(scope: Scope, pages: Sequence[Page]) -> dict[int, Neighbours]:
    """Each page's links and backlinks, in two queries."""
    found: dict[int, Neighbours] = defaultdict(Neighbours)
    readable, seen = set(scope.workspace_ids), set[tuple[int, int | str]]()
    for link in Link.objects.filter(source__in=pages).select_related("target").order_by("pk"):
        target = link.target if link.target and link.target.workspace_id in readable else None
        pair = link.source_id, target.pk if target else key(link.written)
        if pair not in seen and link.source_id != link.target_id:
            seen.add(pair)
            if target:
                found[link.source_id].links.append(target)
            elif not is_attachment(link.written):
                found[link.source_id].missing.append(link.written)
    incoming = Link.objects.filter(target__in=pages, source__workspace__in=readable).select_related("source")
    for link in sorted(incoming.distinct("target_id", "source_id"), key=lambda link: link.source.title.casefold()):
        if link.target_id and link.target_id != link.source_id:
            found[link.target_id].backlinks.append(link.source)
    return found


@dataclass(frozen=True)
class Graph:
    pages: list[Page]  # the best connected first
    edges: list[tuple[int, int]]
    left_out: int


def graph(scope: Scope, *, limit: int, around: Page | None = None, depth: int = 1) -> Graph:
    """The readable pages and the links between them, optionally only within `depth` links of `around`."""
    readable = scope.workspace_ids
    links = Link.objects.filter(source__workspace__in=readable, target__workspace__in=readable)
    edges = sorted(set(links.exclude(source=F("target")).values_list("source", "target")))
    pages, reached = visible_pages(scope).only("title", "workspace"), set()
    if around:
        reached = {around.pk}
        for _ in range(depth):
            reached |= {pk for edge in edges if not reached.isdisjoint(edge) for pk in edge}
        pages = pages.filter(pk__in=reached)
    degrees = Counter(pk for edge in edges for pk in edge)
    ranked = sorted(pages, key=lambda page: (page != around, -degrees[page.pk], page.pk))
    kept = {page.pk for page in ranked[:limit]}
    return Graph(ranked[:limit], [edge for edge in edges if kept.issuperset(edge)], len(ranked) - len(kept))
