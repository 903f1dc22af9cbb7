"""Stores one batch of an export's memories, with the workspaces and conversations that they need."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from accounts.access import Grant, scope_of, writable_workspace
from accounts.models import Workspace
from memories.branches import Tree, append_after
from memories.conversations import marked_among
from memories.deletion import tombstones
from memories.ids import conversation_id, conversation_pk, is_unique_id
from memories.indexing import bulk, entries
from memories.models import Conversation, Memory, MemoryType
from memories.services import place
from transfer.archive.records import Record
from transfer.archive.survey import Survey, cited_by, renumbered
from transfer.importer.progress import Tally
from transfer.models import Import


class Positions:
    """Assigns positions to an export's messages. Conversations are keyed by exported id. The caller holds the lock.

    A message keeps its position, unless the stored conversation has diverged. Then the export's new part, with its
    branches, is appended to the shown branch.
    """

    def __init__(self, found: Survey) -> None:
        self._found = found
        self._starts: dict[int, int] = {}  # the first exported position that must be shifted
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


_MEMORY_FIELDS = (
    "type content timestamp created_at metadata external_id role speaker anchor pinned unpinned indexed".split()
)
_CONVERSATION_FIELDS = "external_id is_renamed next_position forks head created_at updated_at".split()


class Restorer:
    def __init__(self, job: Import, found: Survey) -> None:
        self.job, self.found, self.links = job, found, found.links
        self.left_out: set[int] = set()
        self.incomplete: set[int] = set()  # conversations that lost a message
        self.positions = Positions(found)
        self._leave_out(found.forgotten)
        self.grants = {name: self._workspace(record) for name, record in found.workspaces.items()}

    def _workspace(self, record: Record) -> Grant:
        """An existing workspace keeps its own retention."""
        is_new = not self.job.workspace and scope_of(self.job.user).find(record["name"]) is None
        grant = writable_workspace(self.job.user, self.job.workspace or record["name"])
        if is_new:
            settings = {name: record[name] for name in ("retention_days", "created_at")}
            Workspace.objects.filter(pk=grant.workspace_id).update(**settings)
        return grant

    def lock(self, memories: Iterable[int] = (), conversations: Iterable[int] = ()) -> None:
        """Lock the user's workspaces, and unlink any of these exported ids whose rows were deleted meanwhile."""
        entries.lock_workspaces(self.job.user.workspaces.values_list("pk", flat=True))
        user = self.job.user
        for wanted, links, rows in (
            (memories, self.links.memories, user.memories),
            (conversations, self.links.conversations, user.conversations),
        ):
            linked = {each: links[each] for each in wanted if each in links}
            present = set(rows.filter(pk__in=linked.values()).values_list("pk", flat=True))
            for each in (each for each, pk in linked.items() if pk not in present):
                del links[each]
                if links is self.links.memories:
                    self._leave_out([each])

    def _leave_out(self, exported: Iterable[int]) -> None:
        """Also leaves out everything derived from them or citing them, even without a tombstone of its own."""
        waiting = list(exported)
        while waiting:
            if (each := waiting.pop()) not in self.left_out and each not in self.links.memories:
                self.left_out.add(each)
                waiting += [*self.found.derived.get(each, ()), *self.found.cited_in.get(each, ())]

    def add(self, batch: Sequence[Record], tally: Tally) -> None:
        """Call inside a transaction. No record may cite another in the same batch."""
        memories = [self._as_memory(record) for record in batch]
        sources = {pk for record in batch for pk in (*record["sources"], *cited_by(record))}
        derived = {pk for record in batch for pk in self.found.derived.get(record["id"], ())}
        self.lock(sources | derived, {record["conversation"] for record in batch})
        kept = self._not_forgotten(list(zip(batch, memories, strict=True)))
        tally.counts["forgotten"] += len(batch) - len(kept)
        self._assign_places(kept, tally)
        tally.written += bulk.insert([memory for _, memory in kept])
        tally.counts["messages"] += sum(not memory.indexed for _, memory in kept)
        self.links.memories.update((record["id"], memory.pk) for record, memory in kept)
        self._link_sources(kept)

    def _link_sources(self, kept: Sequence[tuple[Record, Memory]]) -> None:
        """A link is created when its second end is stored. A note and the message that saved it link both ways."""
        ends = set()
        for record, memory in kept:
            ends |= {(memory.pk, source) for source in self.links.all_of(record["sources"])}
            ends |= {(derived, memory.pk) for derived in self.links.all_of(self.found.derived.get(record["id"], ()))}
        through = Memory.sources.through
        through.objects.bulk_create(through(from_memory_id=derived, to_memory_id=source) for derived, source in ends)

    def _as_memory(self, record: Record) -> Memory:
        memory = Memory(**{name: record[name] for name in _MEMORY_FIELDS}, length=len(record["content"]), traits=0)
        if cited_by(record):
            memory.content = renumbered(memory.content, self.links.memories)
            memory.length = len(memory.content)
        summarized = memory.metadata.get("conversation") if memory.type == MemoryType.SUMMARY else None
        if isinstance(summarized, str) and (pk := self.links.conversations.get(conversation_pk(summarized) or 0)):
            memory.metadata = memory.metadata | {"conversation": conversation_id(pk)}
        return memory

    def _not_forgotten(self, batch: Sequence[tuple[Record, Memory]]) -> list[tuple[Record, Memory]]:
        """Checks tombstones again: one may be new, or may match the text only after its ids are renumbered."""
        digests = {
            record["id"]: {
                tombstones.mark_of(text, memory.timestamp, "") for text in {record["content"], memory.content}
            }
            for record, memory in batch
        }
        wanted = [] if self.job.with_forgotten else [digest for own in digests.values() for digest in own]
        marked = marked_among([self.job.user_id], wanted)
        self._leave_out(pk for pk, own in digests.items() if not marked.isdisjoint(own))
        self.incomplete.update(record["conversation"] for record, _ in batch if record["id"] in self.left_out)
        return [(record, memory) for record, memory in batch if record["id"] not in self.left_out]

    def _assign_places(self, kept: Sequence[tuple[Record, Memory]], tally: Tally) -> None:
        messages = [(record, memory) for record, memory in kept if record["conversation"]]
        conversations = self.conversations([*dict.fromkeys(record["conversation"] for record, _ in messages)], tally)
        self.positions.assign(messages, conversations)
        for record, memory in kept:
            if memory.conversation:
                memory.workspace_id, memory.owner_id = memory.conversation.workspace_id, memory.conversation.owner_id
            else:
                place(memory, self.grants[record["workspace"]])

    def conversations(self, exported_ids: Sequence[int], tally: Tally) -> dict[int, Conversation]:
        """By exported id, created where missing. An external id matches a stored one only if globally unique."""
        own, links = self.job.user.conversations, self.links.conversations
        rows = own.in_bulk([links[exported] for exported in exported_ids if exported in links])
        records = [self.found.conversations[exported] for exported in exported_ids if exported not in links]
        same_id = defaultdict(list)
        for each in own.filter(external_id__in={record["external_id"] for record in records} - {None}):
            same_id[each.workspace_id, each.external_id].append(each)
        new = {}
        for record in records:
            grant, external_id = self.grants[record["workspace"]], record["external_id"]
            others = same_id[grant.workspace_id, external_id] if external_id is not None else []
            joinable = (each for each in others if is_unique_id(external_id) and each.pk)
            if same := next((each for each in joinable if each.pk not in links.values()), None):
                links[record["id"]], rows[same.pk] = same.pk, same
                continue
            new[record["id"]] = Conversation(
                owner_id=grant.owner_id,
                workspace_id=grant.workspace_id,
                opening=self.found.openings.get(record["id"], ""),
                ordinal=max((each.ordinal + 1 for each in others), default=0),
                **{name: record[name] for name in _CONVERSATION_FIELDS},
            )
            others.append(new[record["id"]])
            self.positions.note_created(record["id"])
        tally.counts["conversations"] += len(Conversation.objects.bulk_create(new.values()))
        for exported, each in new.items():
            links[exported], rows[each.pk] = each.pk, each
        return {exported: rows[links[exported]] for exported in exported_ids}
