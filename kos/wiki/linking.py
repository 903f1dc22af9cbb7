"""Keeps the `Link` table in step with page texts. A link can reach any page that its workspace's owner may read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Q

from accounts.access import scope_of
from accounts.models import Share, Workspace
from accounts.move_checks import readers_of
from core.bulk import insert_all, save_all
from kos.wiki.models import Link, Page
from kos.wiki.naming import Names, PageResolver, lookup_names
from memories.deletion.leaks import among
from nlp.links import MARKDOWN_SUFFIX, Markdown

MAX_LINKS = 5000  # from one page


def links_in(page: Page, content: str) -> dict[Names, str]:
    """Maps the lookup names of each link in `content` to the way that the link is first written."""
    text, found = Markdown(content), dict[Names, str]()
    for reference in text.all_references:
        if reference.target and len(found) < MAX_LINKS:
            names = lookup_names(reference, page.path, text.definitions)
            found.setdefault(names, MARKDOWN_SUFFIX.sub("", reference.target))
    return found


def resolve(links: Iterable[Link]) -> list[Link]:
    """Sets each link's target without saving, and returns the links that changed."""
    by_workspace, changed = defaultdict(list), []
    for link in links:
        by_workspace[link.source.workspace_id].append(link)
    for workspace in Workspace.objects.filter(pk__in=by_workspace).select_related("owner"):
        scope, own_links = scope_of(workspace.owner), by_workspace[workspace.pk]
        directory = PageResolver(scope.workspace_ids, (name for link in own_links for name in link.names))
        own = scope.own_unless_named(None).workspace_ids
        for link in own_links:
            if link.is_held and link.target and link.target.workspace_id in scope.workspace_ids:
                continue
            target = directory.find(link.names, link.source, own)
            if link.is_held or link.target_id != (target.pk if target else None):
                link.target, link.is_held = target, False
                changed.append(link)
    return changed


def rebuild_links(pages: Sequence[Page]) -> None:
    """Rebuilds the pages' `Link` rows, in text order. A link that is still in the text keeps its target."""
    rows = Link.objects.filter(source__in=among(page.pk for page in pages))
    stored, links, new = {(link.source_id, tuple(link.names)): link for link in rows}, [], []
    for page in pages:
        for names, written in links_in(page, page.content).items():
            links.append(link := Link(source=page, names=list(names), written=written))
            if old := stored.get((page.pk, names)):
                link.target_id, link.is_held, link.created_at = old.target_id, old.is_held, old.created_at
            else:
                new.append(link)
    rows.delete()
    resolve(new)
    insert_all(links)


def resolve_and_save(links: Iterable[Link]) -> None:
    save_all(resolve(links), "target", "is_held")


def links_named(names: Iterable[str], workspace_ids: Iterable[int]) -> list[Link]:
    """The links that could point to a page with one of these names in one of these workspaces."""
    readers = set().union(*readers_of(workspace_ids).values())
    links = Link.objects.filter(names__overlap=sorted(set(names)), source__workspace__owner__in=readers)
    return list(links.select_related("source", "target"))


def on_share_changed(*, instance: Share, **signal: Any) -> None:
    """Resolves a member's links again when they gain or lose a workspace."""
    affected = Q(target=None) | Q(target__workspace=instance.workspace_id)
    links = Link.objects.filter(affected, source__workspace__owner=instance.user_id)
    resolve_and_save(links.select_related("source", "target"))


def backfill_file_links(*, plan: Any = None, **signal: Any) -> None:
    """Adds the rows for links such as [[Report.pdf]], which had none before the migration 0002."""
    if any(
        (step.app_label, step.name, backwards) == ("wiki", "0002_revision_readers", False)
        for step, backwards in plan or ()
    ):
        pages = Page.objects.filter(memory__content__regex=r"\[\[[^]]*\.\w+\s*[]|#\\]")
        for page in pages.select_related("memory").iterator(100):
            rebuild_links([page])
