"""Reads the labelled questions, the labelling queues, and trials."""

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
from evaluation.labels.models import Trial
from inference.encoder import encoder_name
from memories.models import FittedRanker
from memories.retrieval import ranker
from memories.selectors import visible_memories
from nlp.terms import words
from routing.models import Trace

_MAX_QUESTIONS = 1000  # the newest
QUEUES = {"unlabelled": "To label", "disliked": "Thumbs down", "labelled": "Labelled"}
_PAGE_SIZE = 50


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
        """Groups the questions that one memory answers, which are not statistically independent."""
        return min(self.relevant)


def askable(traces: QuerySet[Trace]) -> QuerySet[Trace]:
    """Traces that still hold a question which a memory could answer."""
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
    """Newest first. A user's repeated question counts once, and memories that they can no longer read are ignored."""
    chosen = answered(askable(visible_traces(reader))).select_related("user").defer("candidates")
    traces = list(chosen.order_by("-pk")[:_MAX_QUESTIONS])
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


@dataclass(frozen=True)
class Listed:
    trace: Trace
    relevant: int
    irrelevant: int


def queue_named(name: str | None) -> str:
    return name if name and name in QUEUES else "unlabelled"


def _queue(reader: User, queue: str) -> QuerySet[Trace]:
    traces = askable(visible_traces(reader)).order_by("-pk")
    if queue == "disliked":
        return disliked(traces)
    if queue == "labelled":
        return labelled(traces)
    wanted_memory = traces.exclude(route__in=("direct", "tool"), sources=[])
    return wanted_memory.exclude(pk__in=labelled(Trace.objects.all()))


def queue_page(reader: User, queue: str, before: int = 0) -> tuple[list[Listed], int | None]:
    """Newest first, and the `before` of the next page."""
    traces = _queue(reader, queue).select_related("user").defer("candidates")
    found = list((traces.filter(pk__lt=before) if before else traces)[: _PAGE_SIZE + 1])
    judgements = judgements_of([trace.pk for trace in found])
    said = ((trace, [each.relevant for each in judgements[trace.pk].values()]) for trace in found[:_PAGE_SIZE])
    listed = [Listed(trace, own.count(True), own.count(False)) for trace, own in said]
    return listed, listed[-1].trace.pk if len(found) > _PAGE_SIZE else None


def next_in_queue(reader: User, queue: str, trace: Trace) -> Trace | None:
    return _queue(reader, queue).filter(pk__lt=trace.pk).first()


@dataclass(frozen=True)
class Serving:
    refit: FittedRanker | None  # the newest for this encoder
    is_outdated: bool  # so that the bundled ranker is served in its place


def serving() -> Serving:
    refit = ranker.newest_refit(encoder_name())
    return Serving(refit, refit is not None and ranker.ranker_from(refit) is None)


def visible_trials(user: User) -> QuerySet[Trial]:
    return Trial.objects.all() if user.has_perm("memories.read_others") else Trial.objects.filter(by=user)
