"""Removes forgotten words and whole versions from a page's history."""

import re
from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import Q

from accounts.access import Scope
from accounts.audience import audience_of
from core.ids import public_id
from kos.wiki.models import MAX_TITLE_LENGTH, Page
from memories.deletion import forgetting, handlers, leaks, tombstones
from nlp.terms import query_terms

BLANK = "…"

_WORD = re.compile(r"\w+(?:[-'’.,@]\w+)*")


def blank_out(page: Page, lost: Collection[str]) -> None:
    """Takes these terms out of every earlier version, and leaves the rest of each."""
    terms = set(lost) - set(query_terms(page.title))

    def blanked(text: str) -> str:
        return _WORD.sub(lambda word: word[0] if terms.isdisjoint(query_terms(word[0])) else BLANK, text)

    holding = {pk for field in ("title", "content") for pk in leaks.holding(page.revisions.all(), field, terms)}
    for revision in page.revisions.filter(pk__in=holding).iterator(20):
        revision.title, revision.content = blanked(revision.title)[:MAX_TITLE_LENGTH], blanked(revision.content)
        revision.save(update_fields=["title", "content"])


def mark_of_version(content: str) -> str:
    return tombstones.keyed_hash("version", content)


@transaction.atomic
def forget_versions(scope: Scope, version_ids: Sequence[int]) -> None:
    versions = handlers.load_records(audience_of(scope), [public_id("rev", pk) for pk in version_ids])
    forgetting.lock_for_writing(scope, {version.workspace_id or 0 for version in versions})
    plan = forgetting.make_plan([], record_ids=[version.public_id for version in versions])
    forgetting.apply_plan(by=scope.user, plan=plan, marked=Q())
