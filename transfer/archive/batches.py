"""Stores one batch of an export's memories, with the workspaces and conversations that they need."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from accounts.access import Grant, scope_of, writable_workspace
from accounts.models import Workspace
from memories.changes.detect import index_facts
from memories.conversations import marked_among
from memories.deletion import tombstones
from memories.ids import MENTION, conversation_id, conversation_pk, is_unique_id, memory_id, memory_pk
from memories.indexing import bulk, entries
from memories.models import Conversation, Memory, MemoryType
from memories.services import place
from transfer.archive.positions import Positions
from transfer.archive.records import Record
from transfer.archive.survey import Survey, cited_by
from transfer.importer.progress import Tally
from transfer.models import Import

_KEPT = "type content timestamp created_at metadata external_id role speaker anchor pinned unpinned indexed".split()
_KEPT_OF_CONVERSATION = "external_id is_renamed next_position forks head created_at updated_at".split()


class Placing:
    def __init__(self, job: Import, found: Survey) -> None:
        self.job, self.found, self.links = job, found, found.links
        self.left_out: set[int] = set()
        self.incomplete: set[int] = set()  # conversations that lost a message
        self.positions = Positions(found)
        self._leave_out(found.forgotten)
        self.grants = {name: self._workspace(record) for name, record in found.workspaces.items()}

    def _workspace(self, record: Record) -> Grant:
        """One that is here already keeps its own retention."""
        is_new = not self.job.workspace and scope_of(self.job.user).find(record["name"]) is None
        grant = writable_workspace(self.job.user, self.job.workspace or record["name"])
        if is_new:
            settings = {name: record[name] for name in ("retention_days", "created_at")}
            Workspace.objects.filter(pk=grant.workspace_id).update(**settings)
        return grant

    def lock(self, memories: Iterable[int] = (), conversations: Iterable[int] = ()) -> None:
        """Also drops the links of those of these, by their exported ids, that were forgotten meanwhile."""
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
        """With all that draws on them, whether or not that has a mark of its own."""
        waiting = list(exported)
        while waiting:
            if (each := waiting.pop()) not in self.left_out and each not in self.links.memories:
                self.left_out.add(each)
                waiting += [*self.found.derived.get(each, ()), *self.found.cited_in.get(each, ())]

    def add(self, batch: Sequence[Record], tally: Tally) -> None:
        """Inside a transaction. None of them cites another in the batch."""
        memories = [self._as_memory(record) for record in batch]
        drawn_on = {pk for record in batch for pk in (*record["sources"], *cited_by(record))}
        derived = {pk for record in batch for pk in self.found.derived.get(record["id"], ())}
        self.lock(drawn_on | derived, {record["conversation"] for record in batch})
        kept = self._not_forgotten(list(zip(batch, memories, strict=True)))
        tally.counts["forgotten"] += len(batch) - len(kept)
        self._seat(kept, tally)
        tally.written += bulk.insert([memory for _, memory in kept])
        tally.counts["messages"] += sum(not memory.indexed for _, memory in kept)
        self.links.memories.update((record["id"], memory.pk) for record, memory in kept)
        index_facts(memory for _, memory in kept if memory.indexed)
        self._link_sources(kept)

    def _link_sources(self, kept: Sequence[tuple[Record, Memory]]) -> None:
        """Each link is made with the later of its ends. A note and the message that saved it link both ways."""
        ends = set()
        for record, memory in kept:
            ends |= {(memory.pk, source) for source in self.links.all_of(record["sources"])}
            ends |= {(derived, memory.pk) for derived in self.links.all_of(self.found.derived.get(record["id"], ()))}
        through = Memory.sources.through
        through.objects.bulk_create(through(from_memory_id=derived, to_memory_id=source) for derived, source in ends)

    def _as_memory(self, record: Record) -> Memory:
        memory = Memory(**{name: record[name] for name in _KEPT}, length=len(record["content"]), traits=0)
        if cited := cited_by(record):

            def renumber(mention: re.Match[str]) -> str:
                pk = memory_pk(mention[0]) if mention[0].startswith("mem_") else None
                return memory_id(self.links.memories[pk]) if pk in cited and pk in self.links.memories else mention[0]

            memory.content = MENTION.sub(renumber, memory.content)
            memory.length = len(memory.content)
        summarized = memory.metadata.get("conversation") if memory.type == MemoryType.SUMMARY else None
        if isinstance(summarized, str) and (pk := self.links.conversations.get(conversation_pk(summarized) or 0)):
            memory.metadata = memory.metadata | {"conversation": conversation_id(pk)}
        return memory

    def _not_forgotten(self, batch: Sequence[tuple[Record, Memory]]) -> list[tuple[Record, Memory]]:
        """Marks are asked again here: one may be new, or be of the text with this instance's ids in it."""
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

    def _seat(self, kept: Sequence[tuple[Record, Memory]], tally: Tally) -> None:
        messages = [(record, memory) for record, memory in kept if record["conversation"]]
        conversations = self.conversations([*dict.fromkeys(record["conversation"] for record, _ in messages)], tally)
        self.positions.assign(messages, conversations)
        for record, memory in kept:
            if memory.conversation:
                memory.workspace_id, memory.owner_id = memory.conversation.workspace_id, memory.conversation.owner_id
            else:
                place(memory, self.grants[record["workspace"]])

    def conversations(self, exported_ids: Sequence[int], tally: Tally) -> dict[int, Conversation]:
        """By their exported ids, made where missing. An external id joins two only if no other file could use it."""
        own, links = self.job.user.conversations, self.links.conversations
        rows = own.in_bulk([links[exported] for exported in exported_ids if exported in links])
        records = [self.found.conversations[exported] for exported in exported_ids if exported not in links]
        namesakes = defaultdict(list)
        for each in own.filter(external_id__in={record["external_id"] for record in records} - {None}):
            namesakes[each.workspace_id, each.external_id].append(each)
        new = {}
        for record in records:
            grant, external_id = self.grants[record["workspace"]], record["external_id"]
            others = namesakes[grant.workspace_id, external_id] if external_id is not None else []
            joinable = (each for each in others if is_unique_id(external_id) and each.pk)
            if same := next((each for each in joinable if each.pk not in links.values()), None):
                links[record["id"]], rows[same.pk] = same.pk, same
                continue
            new[record["id"]] = Conversation(
                owner_id=grant.owner_id,
                workspace_id=grant.workspace_id,
                opening=self.found.openings.get(record["id"], ""),
                ordinal=max((each.ordinal + 1 for each in others), default=0),
                **{name: record[name] for name in _KEPT_OF_CONVERSATION},
            )
            others.append(new[record["id"]])
            self.positions.note_created(record["id"])
        tally.counts["conversations"] += len(Conversation.objects.bulk_create(new.values()))
        for exported, each in new.items():
            links[exported], rows[each.pk] = each.pk, each
        return {exported: rows[links[exported]] for exported in exported_ids}
