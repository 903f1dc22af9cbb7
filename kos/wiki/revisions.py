"""Removes forgotten words and whole versions from a page's history."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from django.db import transaction
from django.db.models import Q

from accounts.access import Scope
from accounts.audience import audience_of
from core.bulk import save_all
from core.ids import public_id
from kos.wiki.models import MAX_TITLE_LENGTH, Page, Revision
from memories.deletion import forgetting, handlers, leaks, tombstones
from nlp.terms import query_terms

BLANK = "…"

_BATCH = 100  # versions, each of up to a megabyte
_WORD = re.compile(r"\w+(?:[-'’.,@]\w+)*")


def _blanked(text: str, terms: set[str]) -> str:
    return _WORD.sub(lambda word: word[0] if terms.isdisjoint(query_terms(word[0])) else BLANK, text)


def blank_out(lost: Mapping[Page, Collection[str]]) -> None:
    """Takes each page's lost terms out of its earlier versions, and leaves the rest of each."""
    terms = {page.pk: set(own) - set(query_terms(page.title)) for page, own in lost.items()}
    versions, every = Revision.objects.filter(page__in=list(terms)), set().union(*terms.values())
    holding = {pk for field in ("title", "content") for pk in leaks.holding(versions, field, every)}
    rows = versions.filter(pk__in=leaks.among(holding)).iterator(_BATCH)
    while batch := list(islice(rows, _BATCH)):
        for revision in batch:
            revision.title = _blanked(revision.title, terms[revision.page_id])[:MAX_TITLE_LENGTH]
            revision.content = _blanked(revision.content, terms[revision.page_id])
        save_all(batch, "title", "content")


def mark_of_version(content: str) -> str:
    return tombstones.keyed_hash("version", content)


@transaction.atomic
def forget_versions(scope: Scope, version_ids: Sequence[int]) -> None:
    versions = handlers.load_records(audience_of(scope), [public_id("rev", pk) for pk in version_ids])
    forgetting.lock_for_writing(scope, {version.workspace_id or 0 for version in versions})
    plan = forgetting.make_plan([], record_ids=[version.public_id for version in versions])
    forgetting.apply_plan(by=scope.user, plan=plan, marked=Q())
