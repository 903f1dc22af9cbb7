"""Takes back what a language model added to statements that stay, where it may have come from forgotten words."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from inference.encoder import current_encoder
from memories.deletion import leaks
from memories.deletion.leaks import DeletionSet, among
from memories.deletion.plans import Edits
from memories.indexing import entries
from memories.models import Memory, Posting, Statement

_ANNOTATED = ~Q(other_words="") | ~Q(subject="")


def after_deletion(to_delete: DeletionSet) -> None:
    """Call it while the memories are still stored."""
    going = Memory.objects.filter(pk__in=among(to_delete)).order_by()
    for workspace_id in going.values_list("workspace", flat=True).distinct():
        staying = Statement.objects.filter(_ANNOTATED, workspace=workspace_id).exclude(memory__in=among(to_delete))
        if staying.exists():
            postings = Posting.objects.filter(memory__in=among(to_delete), workspace_id=workspace_id)
            terms = set(postings.values_list("term", flat=True).distinct())
            lost = terms - to_delete.said_elsewhere(terms, workspace_id)
            _clear(staying, Q(memory__conversation__in=going.values("conversation")), lost)


def after_edit(edits: Edits) -> None:
    """The memories' own statements are made anew by the edit."""
    edited = Memory.objects.filter(pk__in=among(edits.losing))
    staying = Statement.objects.filter(_ANNOTATED, workspace=edits.workspace_id).exclude(memory__in=edited)
    _clear(staying, Q(memory__conversation__in=edited.values("conversation")), edits.terms)


def _clear(statements: QuerySet[Statement], same_chat: Q, lost: set[str]) -> None:
    """The model read the whole chat, and its other words are a paraphrase, which no comparison of words would find."""
    found = set(statements.filter(same_chat).exclude(other_words="").values_list("pk", flat=True))
    for field in ("other_words", "subject"):
        found |= leaks.holding(statements.exclude(**{field: ""}), field, lost)
    _read_again(found)


def _read_again(statement_ids: Collection[int]) -> None:
    """From their own text alone. The vector is replaced too, since it was made with the other words."""
    rows = Statement.objects.filter(pk__in=among(statement_ids))
    if not statement_ids:
        return
    prepared = entries.prepare(list(Memory.objects.filter(pk__in=rows.values("memory"))), current_encoder())
    fresh = {(each.memory.pk, statement.start): statement for each in prepared for statement in each.statements}
    for pk, memory_id, start in rows.values_list("pk", "memory", "start"):
        row = Statement.objects.filter(pk=pk)
        if read := fresh.get((memory_id, start)):
            row.update(subject=read.subject, other_words="", encoder=read.encoder, vector=read.vector)
        else:
            row.delete()
