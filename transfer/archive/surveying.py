"""Checks a whole export before anything is stored, and works out what of it is new."""

from dataclasses import dataclass, field

from accounts.models import User
from memories.ids import MENTION, memory_pk
from memories.models import MemoryType
from transfer.archive import records, sections
from transfer.archive.opening import Archive, damaged
from transfer.archive.records import Record
from transfer.archive.sections import Links
from transfer.archive.twins import Twins
from transfer.importing.progress import Progress


@dataclass(frozen=True)
class Survey:
    links: Links  # to what is stored already
    workspaces: dict[str, Record]
    conversations: dict[int, Record]
    exported: set[int] = field(default_factory=set)  # every memory
    spoken_in: set[int] = field(default_factory=set)  # conversations that have messages
    superseded: dict[int, int] = field(default_factory=dict)
    # The lines of the new memories. Those that draw on others are stored after them.
    plain: set[int] = field(default_factory=set)
    derived: set[int] = field(default_factory=set)


def cited_by(memory: Record) -> set[int]:
    """The ids in a text that Recollect wrote. Anybody else's words are kept as they were."""
    if memory["role"] != "assistant" and memory["type"] != MemoryType.SUMMARY:
        return set()
    mentions = MENTION.findall(memory["content"]) if "mem_" in memory["content"] else []
    return {pk for mention in mentions if mention.startswith("mem_") and (pk := memory_pk(mention))}


def survey(archive: Archive, user: User, progress: Progress) -> Survey:
    further = [section for section in sections.registered.values() if section.file in archive.sizes]
    for name in (records.WORKSPACES, records.CONVERSATIONS, records.MEMORIES, *(each.file for each in further)):
        archive.verify(name)
    for section in further:
        for _ in archive.records(section.file, section.shape):
            pass
    found = Survey(
        Links(user),
        {each["name"]: each for each in archive.records(records.WORKSPACES, records.WorkspaceRecord)},
        {each["id"]: each for each in archive.records(records.CONVERSATIONS, records.ConversationRecord)},
    )
    if any(each["workspace"] not in found.workspaces for each in found.conversations.values()):
        raise damaged("a conversation names a workspace that is not in it")
    twins = Twins(user)
    for line, memory in enumerate(archive.records(records.MEMORIES, records.MemoryRecord)):
        _look_at(found, twins, line, memory)
        progress.report(line / archive.sizes[records.MEMORIES])
    return found


def _look_at(found: Survey, twins: Twins, line: int, memory: Record) -> None:
    conversation = found.conversations.get(memory["conversation"])
    if memory["workspace"] not in found.workspaces or (memory["conversation"] and not conversation):
        raise damaged(f"line {line + 1} of {records.MEMORIES} names a workspace or conversation that is not in it")
    if memory["id"] in found.exported:
        raise damaged(f"line {line + 1} of {records.MEMORIES} repeats an id")
    found.exported.add(memory["id"])
    if conversation:
        found.spoken_in.add(conversation["id"])
    if memory["superseded_by"]:
        found.superseded[memory["id"]] = memory["superseded_by"]
    if twin := twins.take(memory, conversation["external_id"] if conversation else None):
        found.links.memories[memory["id"]] = twin[0]
        if conversation and twin[1]:
            found.links.conversations.setdefault(conversation["id"], twin[1])
    else:
        (found.derived if memory["sources"] or cited_by(memory) else found.plain).add(line)
