"""The wiki's part in forgetting: words that are left only in a page's history."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import Q

from accounts.access import Scope
from kos.wiki.models import LONGEST_TITLE, Page, Revision
from memories import marks, quoting
from memories.forgetting import Forgetting
from memories.indexing import entries
from memories.models import Mark, Memory
from memories.rewording import forget_old_wording
from memories.selectors import Filters
from memories.text.terms import query_terms

BLANK = "…"

_WORD = re.compile(r"\w+(?:[-'’.,@]\w+)*")


def blank_out(page: Page, lost: Collection[str]) -> None:
    """Takes these terms out of every earlier version, and leaves the rest of each."""
    terms = set(lost) - set(query_terms(page.title))

    def blanked(text: str) -> str:
        return _WORD.sub(lambda word: word[0] if terms.isdisjoint(query_terms(word[0])) else BLANK, text)

    holding = {pk for field in ("title", "content") for pk in quoting.holding(page.revisions.all(), field, terms)}
    for revision in page.revisions.filter(pk__in=holding).iterator(20):
        revision.title, revision.content = blanked(revision.title)[:LONGEST_TITLE], blanked(revision.content)
        revision.save(update_fields=["title", "content"])


def versions_about(scope: Scope, filters: Filters, besides: Sequence[int]) -> list[int]:
    """Earlier versions that hold every word of the topic, of pages other than those."""
    period = {"updated_at__gte": filters.date_from, "updated_at__lte": filters.date_to}
    rows = Revision.objects.filter(Q(page__workspace__in=scope.workspace_ids), **{k: v for k, v in period.items() if v})
    rows, found = rows.exclude(page__in=quoting.among(besides)), set[int]()
    for topic in re.split(r"(?i)\s+or\s+", filters.topic or ""):
        if terms := set(query_terms(f"{topic} {filters.q or ''}")):
            longest = {max(terms, key=len)}
            likely = {pk for field in ("title", "content") for pk in quoting.holding(rows, field, longest)}
            texts = rows.filter(pk__in=quoting.among(likely)).values_list("pk", "title", "content").iterator(100)
            found |= {pk for pk, title, content in texts if terms <= set(query_terms(f"{title}\n{content}"))}
    return sorted(found)


def mark_of_version(content: str) -> str:
    return marks.keyed_hash("version", content)


def _forget_wording(revisions: Sequence[Revision]) -> None:
    """In the replies, traces and tool calls that repeated it."""
    texts = defaultdict(list)
    for revision in revisions:
        texts[revision.page_id].append(revision.content)
    for memory in Memory.objects.filter(pk__in=texts):
        forget_old_wording(memory=memory, content=memory.content, absorbed=texts[memory.pk])


@transaction.atomic
def forget_versions(scope: Scope, version_ids: Sequence[int]) -> None:
    rows = Revision.objects.filter(pk__in=quoting.among(version_ids), page__workspace__in=scope.workspace_ids)
    revisions = list(rows.select_related("page__workspace"))
    workspace_ids = {revision.page.workspace_id for revision in revisions}
    for workspace_id in workspace_ids:
        scope.require_write(workspace_id)
    entries.lock_workspaces(workspace_ids)
    left = [Mark(owner_id=each.page.workspace.owner_id, digest=mark_of_version(each.content)) for each in revisions]
    Mark.objects.bulk_create(left, ignore_conflicts=True)
    _forget_wording(revisions)
    rows.delete()


def forget_histories(forgetting: Forgetting) -> None:
    """What repeated a page is told by its words, and so by those of its earlier versions too."""
    for batch in forgetting.memory_ids.batches():
        for pk in Page.objects.filter(pk__in=quoting.among(batch), version__gt=1).values_list("pk", flat=True):
            _forget_wording(list(Revision.objects.filter(page=pk)))
