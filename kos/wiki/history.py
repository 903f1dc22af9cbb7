"""A page's versions, and what changed between them."""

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
from kos.wiki.deletion import forget_versions
from kos.wiki.models import Link, Page, Revision
from kos.wiki.naming import Names
from kos.wiki.services import edit_page, take_turn

_CONTEXT = 2  # lines on each side of a change
_MOST_COMPARED = 20_000  # lines

Version = Page | Revision


@dataclass(frozen=True)
class Line:
    sign: str  # +, -, a space, or … for lines left out
    text: str = ""


def versions(scope: Scope, page: Page) -> list[Version]:
    """Newest first."""
    return [page, *page.revisions.visible_to(scope.user).select_related("editor").defer("content").order_by("-version")]


def get_version(scope: Scope, page: Page, version: int) -> Version:
    earlier = page.revisions.visible_to(scope.user)
    found = page if version == page.version else earlier.filter(version=min(version, 2**31 - 1)).first()
    if found is None:
        raise Http404("There is no such version.")
    return found


def diff(old: str, new: str) -> list[Line]:
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) > _MOST_COMPARED:
        return [Line("…", f"Texts of more than {_MOST_COMPARED:,} lines are not compared.")]
    lines: list[Line] = []
    for is_same, steps in groupby(Indel.opcodes(before, after), lambda step: step.tag == "equal"):
        run = list(steps)
        gone, come = before[run[0].src_start : run[-1].src_end], after[run[0].dest_start : run[-1].dest_end]
        if not is_same:
            lines += [*(Line("-", text) for text in gone), *(Line("+", text) for text in come)]
            continue
        same = [Line(" ", text) for text in gone]
        lines += same if len(same) <= 2 * _CONTEXT + 1 else [*same[:_CONTEXT], Line("…"), *same[-_CONTEXT:]]
    return lines if before != after else []


def changes_in(scope: Scope, page: Page, version: Version) -> list[Line]:
    previous = page.revisions.visible_to(scope.user).filter(version__lt=version.version).order_by("-version").first()
    return diff(previous.content if previous else "", version.content)


def forget_version(*, scope: Scope, page: Page, version: int) -> None:
    if version == page.version:
        raise ValidationError("The present version goes only with the page. Edit the page first.")
    forget_versions(scope, [get_version(scope, page, version).pk])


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
    old = get_version(scope, page, version)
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
