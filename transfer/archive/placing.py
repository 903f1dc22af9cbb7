"""Stores one batch of an export's memories, with the workspaces and conversations that they need."""

import re
from collections.abc import Iterable, Mapping, Sequence

from accounts.access import Grant, scope_of, writable_workspace
from accounts.models import Workspace
from memories import marks
from memories.conversations import marked_among, opening_of
from memories.ids import MENTION, conversation_id, conversation_pk, memory_id, memory_pk
from memories.indexing import bulk, entries
from memories.models import Conversation, Memory, MemoryType
from memories.writing import Draft, place
from transfer.archive.records import Record
from transfer.archive.surveying import Survey, cited_by
from transfer.importing.progress import Tally
from transfer.models import Import

_KEPT = "type content timestamp created_at metadata external_id position role speaker anchor pinned indexed".split()


class Placing:
    def __init__(self, job: Import, found: Survey) -> None:
        self.job, self.found, self.links = job, found, found.links
        self.left_out: set[int] = set()
        self.incomplete: set[int] = set()  # conversations that lost a message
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
                    self.left_out.add(each)

    def add(self, batch: Sequence[Record], tally: Tally) -> None:
        """Inside a transaction. None of them draws on another in the batch."""
        memories = [self._as_memory(record) for record in batch]
        drawn_on = {pk for record in batch for pk in (*record["sources"], *cited_by(record))}
        self.lock(drawn_on, {record["conversation"] for record in batch})
        kept = self._not_forgotten(list(zip(batch, memories, strict=True)))
        tally.counts["forgotten"] += len(batch) - len(kept)
        self._seat(kept, tally)
        tally.written += bulk.insert([memory for _, memory in kept])
        tally.counts["messages"] += sum(not memory.indexed for _, memory in kept)
        self.links.memories.update((record["id"], memory.pk) for record, memory in kept)
        through = Memory.sources.through
        through.objects.bulk_create(
            through(from_memory_id=memory.pk, to_memory_id=source)
            for record, memory in kept
            for source in set(self.links.all_of(record["sources"]))
        )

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
        """What draws on something forgotten stays out too, whether or not it has a mark of its own."""
        digests = {
            record["id"]: {marks.mark_of(text, memory.timestamp, "") for text in {record["content"], memory.content}}
            for record, memory in batch
        }
        wanted = [] if self.job.with_forgotten else [digest for own in digests.values() for digest in own]
        marked, kept = marked_among([self.job.user_id], wanted), []
        for record, memory in batch:
            has_sources = all(source in self.links.memories for source in record["sources"])
            if has_sources and marked.isdisjoint(digests[record["id"]]) and self.left_out.isdisjoint(cited_by(record)):
                kept.append((record, memory))
            else:
                self.left_out.add(record["id"])
                self.incomplete.add(record["conversation"])
        return kept

    def _seat(self, kept: Sequence[tuple[Record, Memory]], tally: Tally) -> None:
        """A message keeps its position, unless the conversation has gone on differently here."""
        firsts = {record["conversation"]: memory for record, memory in reversed(kept) if record["conversation"]}
        conversations = self.conversations(dict(reversed(firsts.items())), tally)
        positions = {memory.position for _, memory in kept if memory.position is not None}
        stored = Memory.objects.filter(conversation__in=conversations.values(), position__in=positions)
        taken = set(stored.values_list("conversation", "position"))
        before = {each.pk: (each.next_position, each.updated_at) for each in conversations.values()}
        for exported, each in conversations.items():
            each.next_position = max(each.next_position, self.found.conversations[exported]["next_position"])
            each.updated_at = max(each.updated_at, self.found.conversations[exported]["updated_at"])
        for record, memory in kept:
            conversation = memory.conversation = conversations.get(record["conversation"])
            if conversation is None:
                place(memory, self.grants[record["workspace"]])
                continue
            memory.workspace_id, memory.owner_id = conversation.workspace_id, conversation.owner_id
            if (conversation.pk, memory.position) in taken:
                memory.position = conversation.next_position
            taken.add((conversation.pk, memory.position))
            conversation.next_position = max(conversation.next_position, (memory.position or 0) + 1)
        for each in set(conversations.values()):
            if before[each.pk] != (each.next_position, each.updated_at):
                each.save(update_fields=["next_position", "updated_at"])

    def conversations(self, firsts: Mapping[int, Memory | None], tally: Tally) -> dict[int, Conversation]:
        """By their exported ids, made where missing. Each is given with its first message."""
        own, links = self.job.user.conversations, self.links.conversations
        records = {exported: self.found.conversations[exported] for exported in firsts}
        rows = own.in_bulk([links[exported] for exported in firsts if exported in links])
        external_ids = [record["external_id"] for exported, record in records.items() if exported not in links]
        named = {
            (each.workspace_id, each.external_id): rows.setdefault(each.pk, each)
            for each in own.filter(external_id__in=[name for name in external_ids if name is not None])
        }
        conversations = {}
        for exported, record in records.items():
            grant, first = self.grants[record["workspace"]], firsts[exported]
            conversation = rows.get(links.get(exported, 0)) or Conversation(
                owner_id=grant.owner_id,
                workspace_id=grant.workspace_id,
                opening=opening_of(Draft(first.content, role=first.role, speaker=first.speaker)) if first else "",
                **{name: record[name] for name in ("external_id", "next_position", "created_at", "updated_at")},
            )
            if conversation.pk is None and conversation.external_id is not None:
                conversation = named.setdefault((grant.workspace_id, conversation.external_id), conversation)
            conversations[exported] = conversation
        new = {id(each): each for each in conversations.values() if each.pk is None}
        tally.counts["conversations"] += len(Conversation.objects.bulk_create(new.values()))
        links.update((exported, each.pk) for exported, each in conversations.items())
        return conversations
