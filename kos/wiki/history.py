"""A page's versions, and what changed between them."""

from dataclasses import dataclass
from itertools import groupby

from django.core.exceptions import ValidationError
from django.http import Http404
from rapidfuzz.distance import Indel

from accounts.access import Scope
from kos.wiki.deletion import forget_versions
from kos.wiki.models import Page, Revision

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
