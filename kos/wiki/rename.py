"""After a rename, rewrites the links to the page. Those that may not be rewritten are held, and still lead to it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from accounts.access import Scope
from accounts.moves import readers_of
from kos.wiki import linking, naming
from kos.wiki.models import Link, Page
from kos.wiki.naming import Names
from memories.indexing import maintenance
from memories.pages import Origin
from memories.services import update_memory
from nlp.links import Markdown, Reference

_EMBEDDED_AT_ONCE = 10  # pages; more are left to the worker, since the workspace's writers wait meanwhile


def replaced(text: str, edits: Iterable[tuple[tuple[int, int], str]]) -> str:
    pieces, at = [], 0
    for (start, end), new in sorted(dict(edits).items()):
        pieces += [text[at:start], new]
        at = end
    return "".join([*pieces, text[at:]])


def address(target_path: str, source_path: str) -> str:
    """For a Markdown link."""
    return quote(f"{posixpath.relpath(f'/{target_path}', posixpath.dirname(f'/{source_path}'))}.md")


def _wiki_name(reference: Reference, page: Page) -> str:
    folder = posixpath.dirname(reference.target)
    is_path = folder and (folder.startswith((".", "/")) or naming.key(f"{folder}/") in naming.key(page.path))
    return posixpath.join(folder, posixpath.basename(page.path)) if is_path else naming.link_name(page)


def rewritten(source: Page, content: str, leading: set[Names], page: Page, old_path: str = "") -> str:
    """A text of `source`, in which the links by those names have the page's present name."""
    text, edits = Markdown(content), {}
    lasting = set(page.names) - {naming.key(page.title)}  # an alias, or a folder that it is the index of
    for reference in [*text.all_references, *text.definitions.values()]:
        names = naming.sought(reference, source.path, text.definitions)
        if reference.kind != "wiki" and (names in leading or names[0] == naming.key(f"/{old_path}")):
            edits[reference.span] = address(page.path, source.path)
        elif names in leading and reference.target and names[-1] not in lasting:
            edits[reference.span] = _wiki_name(reference, page)
    return replaced(content, edits.items())


def hold_links(page: Page) -> None:
    page.backlinks.exclude(names__overlap=page.names).update(is_held=True)


def may_name(page: Page, sources: Sequence[Page]) -> list[Page]:
    """Those from which the page's title leads to it, and would reach nobody who may not read the page."""
    readers = readers_of({page.workspace_id, *(source.workspace_id for source in sources)})
    trials = [Link(source=source, names=[naming.key(naming.link_name(page))]) for source in sources]
    linking.aim(trials)  # from some places, the title means another page
    leading = (trial.source for trial in trials if trial.target == page)
    return [source for source in leading if readers[source.workspace_id] <= readers[page.workspace_id]]


def rewrite_links(*, scope: Scope, page: Page, old_path: str) -> None:
    """Only where the user may write, and where the new title reaches nobody who may not read the page."""
    leading: dict[int, set[Names]] = defaultdict(set)
    for source_id, names in page.backlinks.values_list("source", "names"):
        leading[source_id].add(tuple(names))
    writable = [grant.workspace_id for grant in scope.grants if grant.can_write]
    sources = list(Page.objects.filter(pk__in=leading, workspace__in=writable).select_related("memory").order_by("pk"))
    embed = len(sources) <= _EMBEDDED_AT_ONCE
    for source in may_name(page, sources):
        content = rewritten(source, source.content, leading[source.pk], page, old_path)
        if content != source.content:
            changes = {"content": content}
            update_memory(
                scope=scope, memory=source.memory, changes=changes, origin=Origin.RENAME, embed=embed, forgets=False
            )
    if not embed:
        maintenance.schedule_upkeep()
