"""The wiki as a zip that Obsidian and Foam open."""

import posixpath
import zipfile
from typing import IO

from django.db.models import Prefetch, QuerySet

from accounts.access import DEFAULT_WORKSPACE, Scope
from kos.wiki import attributes, naming
from kos.wiki.files.naming import media_type, unique_path
from kos.wiki.files.selectors import content_of, visible_files
from kos.wiki.models import Link, Page
from kos.wiki.rename import apply_edits, relative_url
from kos.wiki.selectors import visible_pages
from memories.wiki_hooks import Origin
from nlp.front_matter import with_field
from nlp.links import MARKDOWN_SUFFIX, Markdown


def with_links(scope: Scope, pages: QuerySet[Page]) -> QuerySet[Page]:
    """Prefetches what `as_file` needs."""
    links = Link.objects.filter(target__workspace__in=scope.workspace_ids).select_related("target")
    return pages.select_related("memory").prefetch_related(Prefetch("links", links))


def folder_of(workspace: str) -> str:
    """A workspace's folder in a vault that holds several workspaces."""
    return "" if workspace == DEFAULT_WORKSPACE else naming.file_name(workspace)


def _with_file_links(page: Page) -> str:
    """Rewrites links to use file names, since Obsidian knows neither titles nor held links.

    An imported page keeps its links to titles, so that its file comes back as it was.
    """
    text, edits, is_own = Markdown(page.content), [], page.origin != Origin.IMPORT
    links = {tuple(link.names): link for link in page.links.all()}
    for reference in text.references:
        link = links.get(naming.lookup_names(reference, page.path, text.definitions))
        if not (link and link.target and reference.target):
            continue
        name, written = posixpath.basename(link.target.path), naming.key(reference.target)
        if reference.kind != "wiki":
            edits += [(reference.span, relative_url(link.target.path, page.path))] if link.is_held else []
        elif link.is_held or (is_own and naming.key(name) != written == naming.key(link.target.title)):
            edits.append((reference.span, name))
            if not reference.shown:
                end = reference.end - 2
                edits.append(((end, end), naming.label_separator(page.content, end) + reference.target))
    return apply_edits(page.content, edits)


def _with_attributes(page: Page) -> str:
    text, stated = _with_file_links(page), attributes.names_in_text(page.content)
    for name in ("tags", "aliases"):
        if set(values := page.memory.metadata.get(name, [])) - set(stated[name]):
            text = with_field(text, name, values)
    return text


def as_file(page: Page) -> str:
    """The page's text, plus front matter for the attributes that its text and file name do not give."""
    text = _with_attributes(page)
    return text if attributes.title_from(text, page.path) == page.title else with_field(text, "title", page.title)


def write_vault(*, scope: Scope, file: IO[bytes]) -> None:
    """A page that was not changed here is written as the file that it came from, if that was kept."""
    pages, files = visible_pages(scope), visible_files(scope)
    has_several_workspaces = pages.values("workspace").union(files.values("workspace")).count() > 1
    originals = dict(files.filter(memories__in=pages.values("pk")).values_list("memories", "pk"))
    page_paths, names, replaced = set[str](), set[str](), set[int | None]()

    def placed(workspace_id: int, path: str) -> str:
        return posixpath.join(folder_of(scope.names[workspace_id]) if has_several_workspaces else "", path)

    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(".obsidian/app.json", "{}\n")
        for page in with_links(scope, pages).order_by("pk").iterator(100):
            if page.pk in originals and page.origin == Origin.IMPORT and _with_attributes(page) == page.content:
                continue
            path = naming.unique_path(placed(page.workspace_id, page.path), page_paths)
            page_paths.add(naming.key(path))
            names.add(f"{path}.md")
            replaced.add(originals.get(page.pk))
            archive.writestr(f"{path}.md", as_file(page))
        for each in files.order_by("pk").iterator():
            if not (each.pk in replaced and MARKDOWN_SUFFIX.search(each.path)):  # an edited canvas is written as both
                names.add(name := unique_path(placed(each.workspace_id, each.path), names))
                archive.writestr(name, content_of(each), zipfile.ZIP_STORED if media_type(name) else None)
