"""Deletes pages. From a page that stays, forgetting a topic deletes the matching lines and earlier versions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Left
from django.utils.http import base36_to_int, int_to_base36

from accounts.access import scope_of
from accounts.audience import Audience
from accounts.models import User
from core.ids import public_id
from kos.wiki import sync
from kos.wiki.models import Page, Revision
from kos.wiki.revisions import mark_of_version
from kos.wiki.vault import importer
from memories.deletion import leaks, sentences, tombstones
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import among
from memories.deletion.plans import Deletion, Plan, quoted
from memories.deletion.records import Found, Record, pks_of, wordings
from memories.models import Mark, MemoryType
from memories.page_edits import edit_pages
from memories.selectors import Filters, field_conditions, visible_memories
from memories.wiki_hooks import Origin
from nlp.terms import query_terms

_SHORT = 3  # lines; a longer page that has the words only scattered over it is not taken to be about them


def _line_id(page_id: int, line: str) -> str:
    return f"line_{int_to_base36(page_id)}_{tombstones.keyed_hash('line', line.strip())[:12]}"


def _pages_with_lines(record_ids: Sequence[str]) -> QuerySet[Page]:
    pks = {base36_to_int(each.split("_")[1]) for each in record_ids if each.startswith("line_")}
    return Page.objects.filter(pk__in=pks).select_related("memory")


def _without(page: Page, record_ids: Set[str]) -> str:
    if not record_ids:
        return page.content
    lines = page.content.splitlines(keepends=True)
    return "".join(line for line in lines if _line_id(page.pk, line) not in record_ids)


def texts_without_lines(record_ids: Sequence[str]) -> dict[Page, str]:
    going = set(record_ids)
    return {page: text for page in _pages_with_lines(record_ids) if (text := _without(page, going)) != page.content}


def _lines_about(page: Page, wanted: Sequence[set[str]]) -> list[str] | None:
    """The lines that match the topic, or None if the whole page is about it."""

    def is_about(text: str) -> bool:
        return any(terms <= set(query_terms(text)) for terms in wanted)

    lines = [line for line in page.content.splitlines() if query_terms(line)]
    about = list(filter(is_about, lines))
    others = [line for line in lines if not (is_about(line) or line.startswith("#"))]
    if is_about(" ".join([page.title, *page.aliases, *page.tags])) or not others:
        return None
    return about if about or len(lines) > _SHORT else None


def _visible_versions(audience: Audience) -> QuerySet[Revision]:
    return Revision.objects.visible_to(audience.scope.user).filter(page__workspace__in=audience.scope.workspace_ids)


class WikiHandler(DeletionHandler):
    def pre_delete(self, deletion: Deletion) -> None:
        importer.mark_files(deletion)

    def delete(self, memory_ids: list[int]) -> None:
        sync.delete_pages(memory_ids)

    def find_records(self, audience: Audience, filters: Filters, chosen: Collection[int]) -> Found:
        if not (wanted := wordings(filters)) or filters.type not in (None, MemoryType.PAGE):
            return Found([])
        pages = Page.objects.filter(pk__in=among(chosen)).select_related("memory") if filters.topic else ()
        parts = {page.pk: lines for page in pages if (lines := _lines_about(page, wanted)) is not None}
        period = {"updated_at__gte": filters.date_from, "updated_at__lte": filters.date_to}
        rows = _visible_versions(audience).filter(**{name: value for name, value in period.items() if value})
        if filters.needs_a_memory:
            rows = rows.filter(page__in=visible_memories(audience.scope).filter(field_conditions(filters)).values("pk"))
        rows, versions = rows.exclude(page__in=among(set(chosen) - parts.keys())), set[int]()
        for terms in wanted:
            likely = {pk for field in ("title", "content") for pk in leaks.holding(rows, field, {max(terms, key=len)})}
            texts = rows.filter(pk__in=among(likely)).values_list("pk", "title", "content").iterator(100)
            versions |= {pk for pk, title, content in texts if terms <= set(query_terms(f"{title}\n{content}"))}
        line_ids = dict.fromkeys(_line_id(pk, line) for pk, found in parts.items() for line in found)
        return Found([*line_ids, *(public_id("rev", pk) for pk in sorted(versions))], parts)

    def load_records(self, audience: Audience, record_ids: Sequence[str]) -> Iterable[Record]:
        wanted = set(record_ids)
        for page in _pages_with_lines(record_ids).filter(workspace__in=audience.scope.workspace_ids):
            label = f"a line of the page {quoted(page.title)}"
            for line_id, line in {_line_id(page.pk, line): line for line in page.content.splitlines()}.items():
                if line_id in wanted:
                    yield Record(line_id, "page_line", label, line, page.updated_at, page.workspace_id, page.pk)
        rows = _visible_versions(audience).filter(pk__in=pks_of("rev", record_ids))
        for pk, title, *rest in rows.values_list(
            "pk", "title", Left("content", 1000), "updated_at", "page__workspace", "page"
        ):
            yield Record(public_id("rev", pk), "page_version", f"earlier version of the page {quoted(title)}", *rest)

    def removed_terms(self, record_ids: Sequence[str], memory_ids: Sequence[int]) -> dict[int, set[str]]:
        """Includes the terms of earlier versions, since a reply may have repeated one of those."""
        terms: dict[int, set[str]] = defaultdict(set)
        for chosen in (Q(pk__in=pks_of("rev", record_ids)), Q(page__in=among(memory_ids))):
            for page_id, content in Revision.objects.filter(chosen).values_list("page", "content").iterator(100):
                terms[page_id].update(query_terms(content))
        pages = Page.objects.filter(pk__in=among(terms)).select_related("memory") | _pages_with_lines(record_ids)
        going, dropped = set(record_ids), {}
        for page in pages.iterator(100):
            rest = _without(page, going)
            before = terms[page.pk].union(query_terms(page.content) if rest != page.content else ())
            dropped[page.pk] = before - set(query_terms(rest))
        return dropped

    def delete_records(self, user: User | None, plan: Plan) -> None:
        versions, going = pks_of("rev", plan.record_ids), set(plan.memory_ids)
        texts_left = texts_without_lines(plan.record_ids)
        if edits := {page.memory: {"content": text} for page, text in texts_left.items() if page.pk not in going}:
            assert user  # only a person ticks a line
            edit_pages(scope=scope_of(user), edits=edits, origin=Origin.PERSON, forgets=True, spared=plan.kept_memories)
            archived = Revision.objects.filter(page__memory__in=list(edits), version=F("page__version") - 1)
            versions += archived.values_list("pk", flat=True)
        if versions:
            rows = Revision.objects.filter(pk__in=versions)
            texts = rows.values_list("page__workspace__owner", "content")
            left = [Mark(owner_id=owner_id, digest=mark_of_version(content)) for owner_id, content in texts]
            Mark.objects.bulk_create(left, ignore_conflicts=True)
            sentences.leave(rows.values_list("page__workspace__owner", "page", "content", "page__memory__content"))
            rows.delete()
