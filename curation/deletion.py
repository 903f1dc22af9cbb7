"""Clears questions that reveal a deleted memory although nothing links them to it, and logs each deletion."""

from collections.abc import Iterable, Sequence

from django.db.models import Q, QuerySet

from chat.models import Status, Turn
from core.bulk import save_all
from curation import audit
from curation.models import Action
from memories.deletion import leaks
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import DeletionSet, id_array
from memories.deletion.plans import Deletion, Edits
from memories.models import Memory, MemoryType
from routing import deletion as traces
from routing.models import Trace

_ABOUT_MEMORY = ("lookup", "recall", "synthesize")


def _said(memory_ids: list[int]) -> QuerySet[Memory]:
    return Memory.objects.filter(pk__in=leaks.among(memory_ids)).exclude(type=MemoryType.SUMMARY)


def _questions_of_readers(owner_ids: Sequence[int]) -> QuerySet[Trace]:
    return Trace.objects.filter(user__in=leaks.readers_of(owner_ids)).exclude(query="")


def _clear(trace_ids: set[int]) -> None:
    traces.clear(Trace.objects.filter(pk__in=trace_ids))
    Turn.objects.filter(trace__in=trace_ids).update(explanation="", notice="")


class CurationHandler(DeletionHandler):
    def related_memories(self, to_delete: DeletionSet) -> Iterable[int]:
        """Turns such as "How many notes mention plumtree?", which have no source to be forgotten with."""
        told = _said(to_delete).filter(indexed=True).exclude(role="assistant")
        owner_ids = list(told.values_list("owner", flat=True).distinct())
        found: list[int] = []
        for owner_id in owner_ids:
            turns = Turn.objects.filter(
                user=owner_id, route__in=_ABOUT_MEMORY, sources=[], to_index=[], question__indexed=False
            ).exclude(status=Status.RUNNING)
            revealing = leaks.revealing(turns, "question__content", told.filter(owner=owner_id), to_delete)
            found += [
                pk for pair in turns.filter(pk__in=revealing).values_list("question", "reply") for pk in pair if pk
            ]
        return found

    def pre_delete(self, deletion: Deletion) -> None:
        to_delete, questions = deletion.memory_ids, _questions_of_readers(deletion.owner_ids)
        # Skip questions that are deleted only with their answers: words like "what" and "said" reveal nothing.
        told = _said(to_delete).filter(Q(indexed=True) | Q(pk__in=leaks.among(deletion.plan.chosen)))
        removed = [effect.words for effect in deletion.plan.effects] + [cut.text for cut in deletion.plan.cuts.values()]
        _clear(leaks.revealing(questions, "query", told, to_delete) | leaks.repeating(questions, "query", removed))
        action = Action.FORGET if deletion.by else Action.EXPIRE
        audit.record_memories(actor=deletion.by, action=action, pks=deletion.plan.touched, owner_ids=deletion.owner_ids)

    def on_edit(self, edits: Edits) -> None:
        touched = Trace.objects.filter(memories__overlap=id_array(edits.losing))
        _clear(leaks.holding(_questions_of_readers([edits.owner_id]) | touched, "query", edits.terms))
        # A source is shown by offsets, which mean nothing in the new text. Without them its opening is shown.
        turns = list(Turn.objects.filter(given__overlap=id_array(edits.lost)).only("sources"))
        for turn in turns:
            turn.sources = [[pk, 0, 0, *rest[2:]] if pk in edits.lost else [pk, *rest] for pk, *rest in turn.sources]
        save_all(turns, "sources")
