"""Rewrites the links to a renamed page. A link that may not be rewritten is held, so it keeps its target."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import quote

from django.db.models import F

from accounts.access import Scope
from accounts.move_checks import readers_of
from kos.wiki import linking, naming
from kos.wiki.models import Link, Page
from kos.wiki.naming import Names
from memories.deletion.leaks import among
from memories.indexing import entries
from memories.page_edits import edit_pages
from memories.wiki_hooks import Origin
from nlp.links import Markdown, Reference


def apply_edits(text: str, edits: Iterable[tuple[tuple[int, int], str]]) -> str:
    pieces, at = [], 0
    for (start, end), new in sorted(dict(edits).items()):
        pieces += [text[at:start], new]
        at = end
    return "".join([*pieces, text[at:]])


def relative_url(target_path: str, source_path: str) -> str:
    """The relative URL for a Markdown link from one page to another."""
    return quote(f"{posixpath.relpath(f'/{target_path}', posixpath.dirname(f'/{source_path}'))}.md")


def _wiki_name(reference: Reference, page: Page) -> str:
    folder = posixpath.dirname(reference.target)
    is_path = folder and (folder.startswith((".", "/")) or naming.key(f"{folder}/") in naming.key(page.path))
    return posixpath.join(folder, posixpath.basename(page.path)) if is_path else naming.link_name(page)


def retarget_links(source: Page, content: str, link_names: set[Names], page: Page, old_path: str = "") -> str:
    """Rewrites the links in `content` that have one of `link_names` to use the page's current name."""
    text, edits = Markdown(content), {}
    unchanged = set(page.names) - {naming.key(page.title)}  # an alias, or a folder that it is the index of
    for reference in [*text.all_references, *text.definitions.values()]:
        names = naming.lookup_names(reference, source.path, text.definitions)
        if reference.kind != "wiki" and (names in link_names or names[0] == naming.key(f"/{old_path}")):
            edits[reference.span] = relative_url(page.path, source.path)
        elif names in link_names and reference.target and names[-1] not in unchanged:
            edits[reference.span] = _wiki_name(reference, page)
    return apply_edits(content, edits.items())


def hold_links(pages: Collection[Page]) -> None:
    Link.objects.filter(target__in=list(pages)).exclude(names__overlap=F("target__names")).update(is_held=True)


def safe_sources(page: Page, sources: Sequence[Page]) -> list[Page]:
    """The sources where the page's title resolves to it, and whose readers may all read the page."""
    readers = readers_of({page.workspace_id, *(source.workspace_id for source in sources)})
    trials = [Link(source=source, names=[naming.key(naming.link_name(page))]) for source in sources]
    linking.resolve(trials)  # from some pages, the title resolves to another page
    resolving = (trial.source for trial in trials if trial.target == page)
    return [source for source in resolving if readers[source.workspace_id] <= readers[page.workspace_id]]


def rewrite_links(*, scope: Scope, page: Page, old_path: str) -> None:
    """Rewrites only pages that the user may write to, and only where the new title does not leak."""
    link_names: dict[int, set[Names]] = defaultdict(set)
    for source_id, names in page.backlinks.values_list("source", "names"):
        link_names[source_id].add(tuple(names))
    writable = [grant.workspace_id for grant in scope.grants if grant.can_write]
    linking_pages = Page.objects.filter(pk__in=among(link_names), workspace__in=writable)
    entries.lock_workspaces(linking_pages.values_list("workspace", flat=True).distinct())
    sources = list(linking_pages.select_related("memory").order_by("pk"))
    edits = {}
    for source in safe_sources(page, sources):
        content = retarget_links(source, source.content, link_names[source.pk], page, old_path)
        if content != source.content:
            edits[source.memory] = {"content": content}
    edit_pages(scope=scope, edits=edits, origin=Origin.RENAME)
