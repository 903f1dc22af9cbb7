"""The memories that are offered for labelling a question."""

from dataclasses import dataclass, replace

from accounts.access import Scope
from evaluation.labels.judgements import ASKER, CURATOR, THUMBS
from evaluation.labels.selectors import Judgement, judgements_of
from evaluation.labels.services import shared_view
from evaluation.runner import Query
from memories.models import Memory
from memories.selectors import visible_memories
from routing.levels import recall
from routing.models import Trace
from routing.types import Context

# Pooling: labels only on the served strategy's results would favour it, so the others' best are offered too.
_POOLED = {"default": 6, "keyword": 3, "semantic": 3}
_SEARCHED = 8
_SHOWN = 1000  # characters, of a memory that no search found
_ORIGINS = {ASKER: "the asker marked it {}", THUMBS: "{}, by the asker’s thumb up"}


@dataclass(frozen=True)
class Candidate:
    memory: Memory
    excerpt: str
    place: int | None  # among the answer's sources
    judgement: Judgement | None

    @property
    def label(self) -> bool | None:
        """The curator's label, if there is one."""
        return self.judgement.relevant if self.judgement and self.judgement.origin == CURATOR else None

    def ticked(self, relevant: bool | None) -> "Candidate":
        """With the label that a form sent, which has not been saved."""
        if relevant == self.label:
            return self
        return replace(self, judgement=None if relevant is None else Judgement(relevant, CURATOR))

    @property
    def feedback(self) -> str:
        if not self.judgement or self.judgement.origin == CURATOR:
            return ""
        return _ORIGINS[self.judgement.origin].format("relevant" if self.judgement.relevant else "irrelevant")


def candidates_for(reader: Scope, trace: Trace, search: str = "") -> list[Candidate]:
    """What `search` finds; or else the answer's sources, what is labelled, and what each strategy finds."""
    context = Context(shared_view(reader, trace), started=trace.created_at)
    said = judgements_of([trace.pk])[trace.pk]
    if search:
        known, hits = [], recall.retrieve(context, search, _SEARCHED).hits
    else:
        known, query = [*trace.sources[:10], *said], Query.from_trace(trace)
        found = (recall.retrieve(context, trace.query, 10, strategy).hits for strategy in _POOLED)
        hits = [
            hit for own, most in zip(found, _POOLED.values(), strict=True) for hit in query.without_later(own)[:most]
        ]
    excerpts = {hit.memory.pk: hit.excerpt for hit in reversed(hits)}
    order = dict.fromkeys([*known, *(hit.memory.pk for hit in hits)])
    memories = visible_memories(context.scope).in_bulk(order)
    places = {pk: place for place, pk in enumerate(trace.sources, 1)}
    return [
        Candidate(memories[pk], excerpts.get(pk, memories[pk].content[:_SHOWN]), places.get(pk), said.get(pk))
        for pk in order
        if pk in memories
    ]
