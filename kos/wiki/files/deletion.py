"""Deletes a file with the last page that uses it, or with any memory that holds its text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from django.db.models import Exists, F, OuterRef, QuerySet

from kos.wiki.deletion import texts_without_lines
from kos.wiki.files import selectors, services
from kos.wiki.files.naming import is_page_file
from kos.wiki.models import Attachment, Page, Revision
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import DeletionSet, among
from memories.deletion.plans import Deletion, Edits, Effect, Kind, Plan, quoted
from memories.deletion.records import pks_of
from memories.documents import DOCUMENT_PREFIX
from memories.models import MemoryType
from nlp.terms import query_terms
from transfer.readers import canvas

_Text = Attachment.memories.through


def _holding(memory_ids: Iterable[int]) -> QuerySet[Attachment]:
    return Attachment.objects.filter(pk__in=_Text.objects.filter(memory__in=among(memory_ids)).values("attachment"))


def _texts_beside(files: Iterable[Attachment]) -> QuerySet:
    """A file that was copied to another workspace also points to the notes that it left behind."""
    rows = _Text.objects.filter(attachment__in=among(file.pk for file in files))
    return rows.filter(memory__workspace=F("attachment__workspace"))


def _left_unused(memory_ids: Sequence[int], record_ids: Sequence[str] = ()) -> set[Attachment]:
    """The files that only these pages, lines and earlier versions use."""
    pages = Page.objects.filter(Exists(Attachment.objects.filter(workspace=OuterRef("workspace"))))
    going, edited = pages.filter(pk__in=among(memory_ids)), texts_without_lines(record_ids)
    versions = Revision.objects.filter(page__in=going)
    if version_ids := pks_of("rev", record_ids):
        versions |= Revision.objects.filter(pk__in=version_ids)
    earlier = versions.filter(content__regex=selectors.MAY_LINK).select_related("page").iterator(100)
    texts = chain(
        selectors.texts_of(going),
        ((page, page.content) for page in edited),
        ((version.page, version.content) for version in earlier),
    )
    used = selectors.files_used(texts)
    return used - selectors.still_used(used, without=memory_ids, edited={p.pk: text for p, text in edited.items()})


class FileHandler(DeletionHandler):
    def related_memories(self, to_delete: DeletionSet) -> Iterable[int]:
        """The text of a document goes with its file. A file of many records or pages is more than an attachment."""
        if not (files := _left_unused(to_delete)):
            return ()
        documents, others = defaultdict(list), set()
        rows = _texts_beside(files).values_list("attachment", "memory", "memory__type", "memory__external_id")
        for file_id, memory_id, kind, external_id in rows:
            documents[file_id].append(memory_id)
            if kind != MemoryType.NOTE or not (external_id or "").startswith(DOCUMENT_PREFIX):
                others.add(file_id)
        return [pk for file_id, own in documents.items() if file_id not in others for pk in own]

    def effects(self, plan: Plan) -> Iterable[Effect]:
        unused = _left_unused(plan.memory_ids, plan.record_ids)
        with_text = set(_texts_beside(unused).values_list("attachment", flat=True)) if unused else set()
        files = {file for file in unused if file.pk not in with_text}
        files.update(file for file in _holding(plan.touched) if not is_page_file(file.path))  # else it is the page
        for file in sorted(files, key=lambda file: file.path):
            text = f"The file {quoted(file.path)} is deleted."
            yield Effect(Kind.FILE, file.pk, file.public_id, text, file.workspace_id)

    def pre_delete(self, deletion: Deletion) -> None:
        if file_ids := deletion.plan.changed(Kind.FILE):
            services.forget_files(Attachment.objects.filter(pk__in=among(file_ids)))

    def delete(self, memory_ids: list[int]) -> None:
        _holding(memory_ids).delete()

    def on_edit(self, edits: Edits) -> None:
        """Words cannot be taken out of a file. A canvas is kept if it never had them."""
        for row in _Text.objects.filter(memory__in=edits.losing).values("attachment", "memory"):
            if file := Attachment.objects.filter(pk=row["attachment"]).first():
                is_canvas = file.path.endswith(canvas.SUFFIX)
                text = canvas.text_of(selectors.content_of(file).decode(errors="replace")) if is_canvas else None
                if text is None or edits.lost[row["memory"]] & set(query_terms(text)):
                    file.delete()
