"""Brings back a version's text. The page keeps its present title, and links follow the pages renamed since."""

import posixpath
from collections import defaultdict
from datetime import datetime

from django.db import transaction
from django.utils.text import slugify

from accounts.access import Scope
from kos.wiki import attributes, history, linking, naming, rename
from kos.wiki.models import Link, Page, Revision
from kos.wiki.naming import Names
from kos.wiki.services import edit_page, take_turn


def _spellings(title: str) -> set[str]:
    """As a link has it: by title, by file name, or by Foam's slug."""
    return {naming.key(each) for each in (title, naming.file_name(title), slugify(title, allow_unicode=True))}


def _title_at(page: Page, moment: datetime) -> str:
    if page.updated_at <= moment:
        return page.title
    titles = page.revisions.filter(updated_at__lte=moment).order_by("-version").values_list("title", flat=True)
    return titles.first() or ""


def _renamed_targets(scope: Scope, page: Page, text: str, written: datetime) -> dict[Page, set[Names]]:
    """The pages that the text's links meant when it was written, and that now go by another name."""
    earlier = Revision.objects.visible_to(scope.user).filter(page__workspace__in=scope.workspace_ids)
    once_called: dict[str, set[int]] = defaultdict(set)
    for pk, title, present in earlier.values_list("page", "title", "page__title").distinct():
        for name in _spellings(title) if title != present else ():
            once_called[name].add(pk)
    links = [Link(source=page, names=list(names)) for names in linking.names_in(page, text)]
    linking.aim(links)
    found: dict[Page, set[Names]] = defaultdict(set)
    for link in links:
        wanted = {*link.names, *map(posixpath.basename, link.names)}
        renamed = Page.objects.filter(pk__in={pk for name in wanted for pk in once_called.get(name, ())})
        if not (others := sorted(renamed, key=lambda other: (other.workspace_id != page.workspace_id, other.pk))):
            continue
        candidates = [*filter(None, [link.target]), *others]
        meant = next((each for each in candidates if wanted & _spellings(_title_at(each, written))), candidates[0])
        if meant != link.target:
            found[meant].add(tuple(link.names))
    return found


@transaction.atomic
def restore(*, scope: Scope, page: Page, version: int) -> Page:
    """The text becomes a new version, so nothing is lost by it."""
    page = take_turn(scope, page)
    old = history.get_version(scope, page, version)
    text = attributes.retitled(old.content, old.title, page.title)
    renamed = _renamed_targets(scope, page, text, old.updated_at)
    for target, leading in renamed.items():
        if rename.may_name(target, [page]):
            text = rename.rewritten(page, text, leading, target)
    page = edit_page(scope=scope, page=page, content=text)
    for target, leading in renamed.items():  # those that could not be rewritten
        for names in leading - {(naming.key(naming.link_name(target)),)}:
            page.links.filter(names=list(names)).update(target=target, is_held=True)
    return page
