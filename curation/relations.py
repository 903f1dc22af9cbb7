"""The memories, turns and traces that are connected to a memory."""

from dataclasses import dataclass

from django.db.models import QuerySet

from accounts.access import Scope
from accounts.models import User
from chat.models import Turn
from curation.selectors import narrow
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from memories.selectors import messages_beside, visible_memories
from memories.versions import history_of
from routing.levels import recall
from routing.models import Trace
from routing.types import Context

_MAX_SHOWN = 10


@dataclass(frozen=True)
class Connections:
    neighbours: list[Hit]
    beside: list[Memory]  # in its conversation, itself included
    sources: list[Memory]
    derived: list[Memory]
    versions: list[Memory]  # oldest first, itself included
    turns: list[Turn]
    traces: list[Trace]  # of answers outside chat

    @property
    def shown(self) -> list[Memory | Trace]:
        said = [message for turn in self.turns for message in (turn.question, turn.reply) if message]
        near = [hit.memory for hit in self.neighbours]
        return [*near, *self.beside, *self.sources, *self.derived, *self.versions, *said, *self.traces]


def visible_traces(user: User) -> QuerySet[Trace]:
    """A trace belongs to whoever asked, not to a workspace."""
    return Trace.objects.all() if user.has_perm("memories.read_others") else Trace.objects.filter(user=user)


def connections_of(scope: Scope, memory: Memory) -> Connections:
    visible = visible_memories(scope).order_by("timestamp", "pk")
    at_home = Context(narrow(scope, workspace=memory.workspace_id))
    versions = history_of(scope, memory)
    before, after = messages_beside(scope, memory, 2)
    turns = Turn.objects.filter(given__contains=[memory.pk], conversation__workspace__in=scope.workspace_ids)
    cited = turns.filter(sources__contains=[[memory.pk]]).exclude(reply=None).select_related("question", "reply")
    traces = visible_traces(scope.user).filter(memories__contains=[memory.pk], sources__contains=[memory.pk])
    return Connections(
        neighbours=[hit for hit in recall.neighbors(at_home, memory.public_id, 5).sources if hit.is_related],
        beside=[*before, memory, *after] if before or after else [],
        sources=list(visible.filter(derived=memory)[:_MAX_SHOWN]),
        derived=list(visible.filter(sources=memory)[:_MAX_SHOWN]),
        versions=versions[-5 * _MAX_SHOWN :] if len(versions) > 1 else [],
        turns=list(cited.order_by("-pk")[:_MAX_SHOWN]),
        traces=list(traces.exclude(pk__in=turns.exclude(trace=None).values("trace")).order_by("-pk")[:_MAX_SHOWN]),
    )
