"""Checks a whole export before anything is stored, and works out what of it is new."""

from collections import defaultdict
from dataclasses import dataclass, field

from memories.conversations import marked_among, opening_of
from memories.deletion import tombstones
from memories.ids import MENTION, memory_pk
from memories.models import Mark, MemoryType
from memories.services import Draft
from transfer.archive import corrections, records, sections
from transfer.archive.duplicates import Twins
from transfer.archive.reader import Archive, damaged
from transfer.archive.records import Record
from transfer.archive.sections import Links
from transfer.importer.progress import Progress


@dataclass(frozen=True)
class Survey:
    links: Links  # to what is stored already
    workspaces: dict[str, Record]
    conversations: dict[int, Record]
    exported: set[int] = field(default_factory=set)  # every memory
    openings: dict[int, str] = field(default_factory=dict)  # of the conversations that have messages
    last_stored: dict[int, int] = field(default_factory=dict)  # in each, the last position that is here already
    superseded: dict[int, int] = field(default_factory=dict)
    # For each memory, those that were derived from it, and those that cite it. The links may form a circle.
    derived: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    cited_in: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    forgotten: set[int] = field(default_factory=set)  # those that this user has forgotten
    edits: dict[int, str] = field(default_factory=dict)  # the texts of those that are here, and were edited there
    # The lines of the new memories. Those that name others by id are stored after them.
    plain: set[int] = field(default_factory=set)
    citing: set[int] = field(default_factory=set)


def cited_by(memory: Record) -> set[int]:
    """The ids in a text that Recollect wrote. Anybody else's words are kept as they were."""
    if memory["role"] != "assistant" and memory["type"] != MemoryType.SUMMARY:
        return set()
    mentions = MENTION.findall(memory["content"]) if "mem_" in memory["content"] else []
    return {pk for mention in mentions if mention.startswith("mem_") and (pk := memory_pk(mention))}


def survey(archive: Archive, progress: Progress) -> Survey:
    job = progress.job
    further = [section for section in sections.registered.values() if section.file in archive.sizes]
    for name in (records.WORKSPACES, records.CONVERSATIONS, records.MEMORIES, *(each.file for each in further)):
        archive.verify(name)
    for section in further:
        for _ in archive.records(section.file, section.shape):
            pass
    found = Survey(
        Links(job.user, newest_before=job.newest_before),
        {each["name"]: each for each in archive.records(records.WORKSPACES, records.WorkspaceRecord)},
        {each["id"]: each for each in archive.records(records.CONVERSATIONS, records.ConversationRecord)},
    )
    if any(each["workspace"] not in found.workspaces for each in found.conversations.values()):
        raise damaged("a conversation names a workspace that is not in it")
    edited = corrections.edited_in(archive)
    twins, digests = Twins(job.user), defaultdict(list)
    has_forgotten = not job.with_forgotten and Mark.objects.filter(owner=job.user).exists()
    for line, memory in enumerate(archive.records(records.MEMORIES, records.MemoryRecord)):
        _look_at(found, twins, line, memory, job.workspace or memory["workspace"])
        if memory["id"] in edited and memory["id"] in found.links.memories and not cited_by(memory):
            found.edits[memory["id"]] = memory["content"]
        if has_forgotten and memory["id"] not in found.links.memories:
            digests[tombstones.mark_of(memory["content"], memory["timestamp"], "")].append(memory["id"])
        progress.report(line / archive.sizes[records.MEMORIES])
    found.forgotten.update(pk for digest in marked_among([job.user_id], list(digests)) for pk in digests[digest])
    return found


def _look_at(found: Survey, twins: Twins, line: int, memory: Record, workspace: str) -> None:
    conversation = found.conversations.get(memory["conversation"])
    if memory["workspace"] not in found.workspaces or (memory["conversation"] and not conversation):
        raise damaged(f"line {line + 1} of {records.MEMORIES} names a workspace or conversation that is not in it")
    if memory["id"] in found.exported:
        raise damaged(f"line {line + 1} of {records.MEMORIES} repeats an id")
    found.exported.add(memory["id"])
    chat, position = memory["conversation"], memory["position"]
    if conversation:
        conversation["next_position"] = max(conversation["next_position"], position + 1)
        if chat not in found.openings:
            found.openings[chat] = opening_of(Draft(memory["content"], role=memory["role"], speaker=memory["speaker"]))
    if memory["superseded_by"]:
        found.superseded[memory["id"]] = memory["superseded_by"]
    for source in memory["sources"]:
        found.derived[source].append(memory["id"])
    for cited in cited_by(memory):
        found.cited_in[cited].append(memory["id"])
    twin = twins.take(
        memory, workspace, conversation["external_id"] if conversation else None, found.openings.get(chat)
    )
    if twin is None:
        (found.citing if memory["type"] == MemoryType.SUMMARY or cited_by(memory) else found.plain).add(line)
        return
    found.links.memories[memory["id"]] = twin.pk
    if conversation and twin.conversation and twin.position is not None:
        found.links.conversations.setdefault(chat, twin.conversation)
        found.last_stored[chat] = max(found.last_stored.get(chat, 0), position)
        if twin.position != position:
            found.links.positions[chat, position] = twin.position
