"""The pages that a user may read, and the links between them."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import F

from accounts.access import Scope
from kos.wiki.models import Link, Page
from kos.wiki.selectors import visible_pages


@dataclass(frozen=True)
class Graph:
    pages: list[Page]  # the best connected first
    edges: list[tuple[int, int]]
    left_out: int


def graph(scope: Scope, *, most: int, around: Page | None = None, depth: int = 1) -> Graph:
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
    kept = {page.pk for page in ranked[:most]}
    return Graph(ranked[:most], [edge for edge in edges if kept.issuperset(edge)], len(ranked) - len(kept))
