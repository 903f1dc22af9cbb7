"""Reads the labelled questions, and those that could be labelled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.expressions import RawSQL

from accounts.access import scope_of
from accounts.models import User
from chat.models import Turn
from curation.relations import visible_traces
from evaluation.labels.judgements import JUDGED
from memories.selectors import visible_memories
from nlp.terms import words
from routing.models import Trace

MOST_QUESTIONS = 1000  # the newest


@dataclass(frozen=True)
class Judgement:
    relevant: bool
    origin: int  # as in `judgements`


@dataclass(frozen=True)
class Question:
    trace: Trace
    relevant: frozenset[int]  # never empty
    judged: frozenset[int]

    @property
    def subject(self) -> int:
        """Questions that one memory answers are much alike, and so are no independent evidence."""
        return min(self.relevant)


def askable(traces: QuerySet[Trace]) -> QuerySet[Trace]:
    """Those that still hold a question which a memory could answer."""
    others = traces.exclude(query="").exclude(route__in=("remember", "forget"))
    return others.exclude(route="", operation__in=("get", "neighbors", "count", "exists", "check", "cluster"))


def labelled(traces: QuerySet[Trace]) -> QuerySet[Trace]:
    return traces.filter(pk__in=RawSQL(f"SELECT trace_id FROM ({JUDGED}) AS judged", []))


def answered(traces: QuerySet[Trace]) -> QuerySet[Trace]:
    """Those for which some memory is known to be relevant."""
    return traces.filter(pk__in=RawSQL(f"SELECT trace_id FROM ({JUDGED}) AS judged WHERE relevant", []))


def disliked(traces: QuerySet[Trace]) -> QuerySet[Trace]:
    return traces.filter(Exists(Turn.objects.filter(trace=OuterRef("pk"), reply__feedback__helpful=False)))


def judgements_of(trace_ids: Sequence[int]) -> dict[int, dict[int, Judgement]]:
    """By trace, and then by memory."""
    found: dict[int, dict[int, Judgement]] = defaultdict(dict)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM ({JUDGED}) AS judged WHERE trace_id = ANY(%s)", [list(trace_ids)])
        for trace_id, memory_id, relevant, origin in cursor.fetchall():
            found[trace_id][memory_id] = Judgement(relevant, origin)
    return found


def questions_for(reader: User) -> list[Question]:
    """Newest first. One that a user asked several times counts once, and an answer that they have lost not at all."""
    chosen = answered(askable(visible_traces(reader))).select_related("user").defer("candidates")
    traces = list(chosen.order_by("-pk")[:MOST_QUESTIONS])
    judgements = judgements_of([trace.pk for trace in traces])
    named = {pk for said in judgements.values() for pk in said}
    findable = {
        user: set(visible_memories(scope_of(user)).filter(pk__in=named, indexed=True).values_list("pk", flat=True))
        for user in {trace.user for trace in traces}
    }
    distinct: dict[tuple, Question] = {}
    for trace in traces:
        said = judgements[trace.pk]
        if relevant := frozenset(pk for pk, each in said.items() if each.relevant and pk in findable[trace.user]):
            distinct.setdefault((trace.user_id, *words(trace.query)), Question(trace, relevant, frozenset(said)))
    return list(distinct.values())
