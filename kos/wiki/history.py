"""A page's versions: listing, comparing, forgetting and restoring them."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import Http404
from django.utils.text import slugify
from rapidfuzz.distance import Indel

from accounts.access import Scope
from kos.wiki import attributes, linking, naming, rename
from kos.wiki.models import Link, Page, Revision
from kos.wiki.naming import Names
from kos.wiki.revisions import forget_versions
from kos.wiki.services import edit_page, lock_page
from memories.wiki_hooks import Origin

_CONTEXT = 2  # lines on each side of a change
_MAX_DIFF_LINES = 20_000

Version = Page | Revision


@dataclass(frozen=True)
class DiffLine:
    sign: str  # +, -, a space, or … for lines left out
    text: str = ""


def versions(scope: Scope, page: Page) -> list[Version]:
    """Newest first."""
    return [page, *page.revisions.visible_to(scope.user).select_related("editor").defer("content").order_by("-version")]


def file_in_conflict(scope: Scope, page: Page) -> int | None:
    """The version with the changed file's text, if the edit that was made here has been put back over it."""
    earlier = page.revisions.visible_to(scope.user)
    is_put_back = page.origin != Origin.IMPORT and earlier.filter(version=page.version - 2, content=page.content)
    imported = earlier.filter(version=page.version - 1, origin=Origin.IMPORT).exclude(content=page.content)
    return page.version - 1 if is_put_back and imported.exists() else None


def get_version(scope: Scope, page: Page, version: int) -> Version:
    earlier = page.revisions.visible_to(scope.user)
    found = page if version == page.version else earlier.filter(version=min(version, 2**31 - 1)).first()
    if found is None:
        raise Http404("There is no such version.")
    return found


def diff(old: str, new: str) -> list[DiffLine]:
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) > _MAX_DIFF_LINES:
        return [DiffLine("…", f"Texts of more than {_MAX_DIFF_LINES:,} lines are not compared.")]
    lines: list[DiffLine] = []
    for is_same, steps in groupby(Indel.opcodes(before, after), lambda step: step.tag == "equal"):
        run = list(steps)
        removed, added = before[run[0].src_start : run[-1].src_end], after[run[0].dest_start : run[-1].dest_end]
        if not is_same:
            lines += [*(DiffLine("-", text) for text in removed), *(DiffLine("+", text) for text in added)]
            continue
        same = [DiffLine(" ", text) for text in removed]
        lines += same if len(same) <= 2 * _CONTEXT + 1 else [*same[:_CONTEXT], DiffLine("…"), *same[-_CONTEXT:]]
    return lines if before != after else []


def changes_in(scope: Scope, page: Page, version: Version) -> list[DiffLine]:
    previous = page.revisions.visible_to(scope.user).filter(version__lt=version.version).order_by("-version").first()
    return diff(previous.content if previous else "", version.content)


def forget_version(*, scope: Scope, page: Page, version: int) -> None:
    if version == page.version:
        raise ValidationError("The present version goes only with the page. Edit the page first.")
    forget_versions(scope, [get_version(scope, page, version).pk])


def _link_names(title: str) -> set[str]:
    """The names that a link may use for a title: itself, its file name, and Foam's slug."""
    return {naming.key(each) for each in (title, naming.file_name(title), slugify(title, allow_unicode=True))}


def _title_at(page: Page, moment: datetime) -> str:
    if page.updated_at <= moment:
        return page.title
    titles = page.revisions.filter(updated_at__lte=moment).order_by("-version").values_list("title", flat=True)
    return titles.first() or ""


def _renamed_targets(scope: Scope, page: Page, text: str, written: datetime) -> dict[Page, set[Names]]:
    """The pages that the text linked to when it was written, and that have been renamed since."""
    earlier = Revision.objects.visible_to(scope.user).filter(page__workspace__in=scope.workspace_ids)
    by_old_name: dict[str, set[int]] = defaultdict(set)
    for pk, title, present in earlier.values_list("page", "title", "page__title").distinct():
        for name in _link_names(title) if title != present else ():
            by_old_name[name].add(pk)
    links = [Link(source=page, names=list(names)) for names in linking.links_in(page, text)]
    linking.resolve(links)
    found: dict[Page, set[Names]] = defaultdict(set)
    for link in links:
        wanted = {*link.names, *map(posixpath.basename, link.names)}
        renamed = Page.objects.filter(pk__in={pk for name in wanted for pk in by_old_name.get(name, ())})
        if not (others := sorted(renamed, key=lambda other: (other.workspace_id != page.workspace_id, other.pk))):
            continue
        candidates = [*filter(None, [link.target]), *others]
        target = next((each for each in candidates if wanted & _link_names(_title_at(each, written))), candidates[0])
        if target != link.target:
            found[target].add(tuple(link.names))
    return found


@transaction.atomic
def restore(*, scope: Scope, page: Page, version: int) -> Page:
    """Saves an old text as a new version. The page keeps its title, and links follow pages renamed since."""
    page = lock_page(scope, page)
    old = get_version(scope, page, version)
    text = attributes.replace_title(old.content, old.title, page.title)
    renamed = _renamed_targets(scope, page, text, old.updated_at)
    for target, link_names in renamed.items():
        if rename.safe_sources(target, [page]):
            text = rename.retarget_links(page, text, link_names, target)
    page = edit_page(scope=scope, page=page, content=text)
    for target, link_names in renamed.items():  # hold the links that could not be rewritten
        for names in link_names - {(naming.key(naming.link_name(target)),)}:
            page.links.filter(names=list(names)).update(target=target, is_held=True)
    return page
