"""Curation's part in forgetting: questions that give a memory away although nothing links them to it."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from accounts.models import Share
from chat import runner
from chat.models import Status, Turn
from memories.deletion import leaks
from memories.deletion.forgetting import Forgetting
from memories.models import Memory, MemoryType
from routing import deletion as traces
from routing import gates
from routing.models import Trace

_ABOUT_MEMORY = ("lookup", "recall", "synthesize")


def _said(memory_ids: list[int]) -> QuerySet[Memory]:
    return Memory.objects.filter(pk__in=leaks.among(memory_ids)).exclude(type=MemoryType.SUMMARY)


def unanswered_questions(doomed: list[int]) -> list[int]:
    """Turns such as "How many notes mention plumtree?", which have no source to be forgotten with."""
    told = _said(doomed).filter(indexed=True).exclude(role="assistant")
    owner_ids = list(told.values_list("owner", flat=True).distinct())
    found: list[int] = []
    for owner_id in owner_ids:
        turns = Turn.objects.filter(
            user=owner_id, route__in=_ABOUT_MEMORY, sources=[], to_index=[], question__indexed=False
        ).exclude(status=Status.RUNNING)
        telling = leaks.revealing(turns, "question__content", told.filter(owner=owner_id), doomed)
        found += [pk for pair in turns.filter(pk__in=telling).values_list("question", "reply") for pk in pair if pk]
    return found


def _questions_of_readers(owner_ids: Iterable[int]) -> QuerySet[Trace]:
    guests = Share.objects.filter(workspace__owner__in=owner_ids).values_list("user", flat=True)
    return Trace.objects.filter(user__in=[*owner_ids, *guests]).exclude(query="")


def _clear(trace_ids: set[int]) -> None:
    traces.clear(Trace.objects.filter(pk__in=trace_ids))
    Turn.objects.filter(trace__in=trace_ids).update(explanation="", notice="")


def clear_telling_traces(forgetting: Forgetting) -> None:
    doomed, questions = forgetting.memory_ids, _questions_of_readers(forgetting.owner_ids)
    # A question that only goes as an echo has words of its own, such as "what" and "said", which give nothing away.
    told = _said(doomed).filter(Q(indexed=True) | Q(pk__in=leaks.among(forgetting.plan.chosen)))
    removed = [effect.words for effect in forgetting.plan.effects]
    _clear(leaks.revealing(questions, "query", told, doomed) | leaks.repeating(questions, "query", removed))


def revise(memory: Memory, lost: set[str]) -> None:
    readers = _questions_of_readers([memory.owner_id])
    _clear(leaks.holding(readers | Trace.objects.filter(memories__contains=[memory.pk]), "query", lost))
    # A source is shown by offsets, which mean nothing in the new text. Without them its opening is shown.
    turns = list(Turn.objects.filter(given__contains=[memory.pk]).only("sources"))
    for turn in turns:
        turn.sources = [[pk, 0, 0, *rest[2:]] if pk == memory.pk else [pk, *rest] for pk, *rest in turn.sources]
    Turn.objects.bulk_update(turns, ["sources"], batch_size=500)
    gates.erase([memory.pk])
    runner.drop_ended([memory.pk])
