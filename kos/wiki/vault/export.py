"""The wiki as a zip that Obsidian and Foam open."""

import posixpath
import zipfile
from typing import IO

from django.db.models import Prefetch, QuerySet

from accounts.access import DEFAULT_WORKSPACE, Scope
from kos.wiki import attributes, naming
from kos.wiki.models import Link, Page
from kos.wiki.rename import apply_edits, relative_url
from kos.wiki.selectors import visible_pages
from nlp.front_matter import with_field
from nlp.links import Markdown
from transfer.models import Canvas
from transfer.readers import canvas


def with_links(scope: Scope, pages: QuerySet[Page]) -> QuerySet[Page]:
    """Prefetches what `as_file` needs."""
    links = Link.objects.filter(target__workspace__in=scope.workspace_ids).select_related("target")
    return pages.select_related("memory").prefetch_related(Prefetch("links", links))


def folder_of(workspace: str) -> str:
    """A workspace's folder in a vault that holds several workspaces."""
    return "" if workspace == DEFAULT_WORKSPACE else naming.file_name(workspace)


def _with_file_links(page: Page) -> str:
    """Rewrites links to use file names, since Obsidian knows neither titles nor held links."""
    text, edits = Markdown(page.content), []
    links = {tuple(link.names): link for link in page.links.all()}
    for reference in text.references:
        link = links.get(naming.lookup_names(reference, page.path, text.definitions))
        if not (link and link.target and reference.target):
            continue
        name, written = posixpath.basename(link.target.path), naming.key(reference.target)
        if reference.kind != "wiki":
            edits += [(reference.span, relative_url(link.target.path, page.path))] if link.is_held else []
        elif link.is_held or naming.key(name) != written == naming.key(link.target.title):
            edits.append((reference.span, name))
            if not reference.shown:
                end = reference.end - 2
                edits.append(((end, end), naming.label_separator(page.content, end) + reference.target))
    return apply_edits(page.content, edits)


def as_file(page: Page) -> str:
    """The page's text, plus front matter for the attributes that its text and file name do not give."""
    text, stated = _with_file_links(page), attributes.names_in_text(page.content)
    for name in ("tags", "aliases"):
        if set(values := page.memory.metadata.get(name, [])) - set(stated[name]):
            text = with_field(text, name, values)
    return text if attributes.title_from(text, page.path) == page.title else with_field(text, "title", page.title)


def write_vault(*, scope: Scope, file: IO[bytes]) -> None:
    pages, taken = visible_pages(scope), set[str]()
    has_several_workspaces = pages.values("workspace").distinct().count() > 1
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(".obsidian/app.json", "{}\n")
        canvas_ids = set(Canvas.objects.filter(memory__in=pages.values("pk")).values_list("pk", flat=True))
        for page in with_links(scope, pages).order_by("pk").iterator(100):
            folder = folder_of(scope.names[page.workspace_id]) if has_several_workspaces else ""
            path = naming.unique_path(posixpath.join(folder, page.path), taken)
            taken.add(naming.key(path))
            if page.pk in canvas_ids and (kept := Canvas.objects.filter(pk=page.pk).first()):
                archive.writestr(path.removesuffix(canvas.SUFFIX) + canvas.SUFFIX, kept.source)
                if canvas.text_of(kept.source) == page.content:  # else the page was edited, and is written too
                    continue
            archive.writestr(f"{path}.md", as_file(page))
