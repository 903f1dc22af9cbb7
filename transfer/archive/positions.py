"""Where an export's messages go in their conversations.

A message keeps its position, unless the conversation has gone on differently here. Then the export's new part, with
its branches, follows what is shown here.
"""

from collections.abc import Sequence

from memories.branches import Tree, append_after
from memories.models import Conversation, Memory
from transfer.archive.records import Record
from transfer.archive.survey import Survey


class Positions:
    """Conversations are given by their exported ids. The caller holds the lock."""

    def __init__(self, found: Survey) -> None:
        self._found = found
        self._starts: dict[int, int] = {}  # the first exported position that the conversation here has no room for
        self._offsets: dict[int, int] = {}

    def note_created(self, exported: int) -> None:
        self._starts[exported] = self._found.conversations[exported]["next_position"]

    def assign(self, messages: Sequence[tuple[Record, Memory]], conversations: dict[int, Conversation]) -> None:
        wanted = {record["position"] for record, _ in messages}
        stored = Memory.objects.filter(conversation__in=conversations.values(), position__in=wanted)
        taken, grown = set(stored.values_list("conversation", "position")), set()
        for record, memory in messages:
            exported, at = record["conversation"], record["position"]
            conversation = conversations[exported]
            size = conversation.next_position
            if at >= self._start(exported, conversation):
                at += self._offset(exported, conversation)
            if (conversation.pk, at) in taken:
                append_after(conversation, Tree.of(conversation).head)
                at, conversation.next_position = conversation.next_position, conversation.next_position + 1
            taken.add((conversation.pk, at))
            memory.conversation, memory.position = conversation, at
            if at != record["position"]:
                self._found.links.positions[exported, record["position"]] = at
            if conversation.next_position != size:
                conversation.updated_at = max(
                    conversation.updated_at, self._found.conversations[exported]["updated_at"]
                )
                grown.add(conversation)
        Conversation.objects.bulk_update(grown, ["next_position", "forks", "head", "updated_at"])

    def _start(self, exported: int, conversation: Conversation) -> int:
        if exported not in self._starts:
            shared = self._found.last_stored.get(exported, -1) + 1
            went_on = conversation.messages.filter(position__gte=shared).exists()
            self._starts[exported] = shared if went_on else conversation.next_position
        return self._starts[exported]

    def _offset(self, exported: int, conversation: Conversation) -> int:
        """The first call makes room for the whole new part."""
        if exported in self._offsets:
            return self._offsets[exported]
        record, start = self._found.conversations[exported], self._starts[exported]
        offset = self._offsets[exported] = conversation.next_position - start

        def here(position: int) -> int:
            if position >= start:
                return position + offset
            return min(self._found.links.position(exported, position), start + offset - 1)

        if offset:
            append_after(conversation, Tree.of(conversation).head)
        forks = {str(here(int(at))): here(parent) for at, parent in record["forks"].items() if int(at) >= start}
        conversation.forks = conversation.forks | forks
        conversation.head = None if record["head"] is None else here(record["head"])
        conversation.next_position = record["next_position"] + offset
        return offset
