"""Validates a whole export before anything is stored, and finds which memories are new."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import F
from django.db.models.functions import MD5

from accounts.models import User
from core.db import md5_hex
from memories.conversations import marked_among, opening_of
from memories.deletion import tombstones
from memories.ids import is_unique_id, memory_id, memory_pk
from memories.models import Mark, MemoryType
from memories.services import Draft
from transfer.archive import corrections, records, sections
from transfer.archive.reader import Archive, damaged
from transfer.archive.records import Record
from transfer.archive.sections import Links
from transfer.importer.progress import Progress

_KEY_FIELDS = ("type", "timestamp", "role", "speaker", "external_id")
_CITATION = re.compile(r"((?<![\w&])mem_|/wiki/page_)([0-9a-zA-Z]+)\b")  # a page has its memory's number


class Duplicate(NamedTuple):
    pk: int
    conversation: int | None
    position: int | None


def _keys(memory: Record, digest: str, workspace: str, chat_id: str | None, opening: str | None) -> tuple[int, int]:
    """Keys for the same row, even if edited since, and for the same text, which may have come from the same file."""
    place = chat_id if is_unique_id(chat_id) else (workspace.lower(), chat_id, opening, memory["position"])
    return hash((memory["created_at"], memory["role"])), hash((*(memory[name] for name in _KEY_FIELDS), digest, place))


class DuplicateFinder:
    def __init__(self, user: User) -> None:
        self._stored: dict[int, list[Duplicate]] = {}
        self._taken: set[int] = set()
        rows = user.memories.values(
            *Duplicate._fields,
            *_KEY_FIELDS,
            "created_at",
            digest=MD5("content"),
            home=F("workspace__name"),
            chat_id=F("conversation__external_id"),
            opening=F("conversation__opening"),
        )
        for row in rows.order_by("-pk").iterator():
            duplicate = Duplicate(row["pk"], row["conversation"], row["position"])
            for key in _keys(row, row["digest"], row["home"], row["chat_id"], row["opening"]):
                self._stored.setdefault(key, []).append(duplicate)

    def take(self, memory: Record, workspace: str, chat_id: str | None, opening: str | None) -> Duplicate | None:
        """Each match is returned once. `workspace` is the destination; the other two describe its conversation."""
        for key in _keys(memory, md5_hex(memory["content"]), workspace, chat_id, opening):
            while self._stored.get(key):
                duplicate = self._stored[key].pop()
                if duplicate.pk not in self._taken:
                    self._taken.add(duplicate.pk)
                    return duplicate
        return None


@dataclass(frozen=True)
class Survey:
    links: Links  # to what is stored already
    workspaces: dict[str, Record]
    conversations: dict[int, Record]
    exported: set[int] = field(default_factory=set)  # every memory
    openings: dict[int, str] = field(default_factory=dict)  # of the conversations that have messages
    last_stored: dict[int, int] = field(default_factory=dict)  # in each, the last position that is here already
    superseded: dict[int, int] = field(default_factory=dict)
    # For each memory, those derived from it and those that cite it. The links may form a cycle.
    derived: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    cited_in: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    forgotten: set[int] = field(default_factory=set)  # those that this user has forgotten
    edits: dict[int, str] = field(default_factory=dict)  # new texts of stored memories that were edited in the export
    # The lines of the new memories. Those that name others by id are stored after them.
    plain: set[int] = field(default_factory=set)
    citing: set[int] = field(default_factory=set)


def cited_by(memory: Record) -> set[int]:
    """The memory ids in a text that Recollect wrote. Other people's texts are never renumbered."""
    if memory["role"] != "assistant" and memory["type"] != MemoryType.SUMMARY:
        return set()
    return {pk for found in _CITATION.finditer(memory["content"]) if (pk := memory_pk(f"mem_{found[2]}"))}


def renumbered(text: str, new_ids: Mapping[int, int]) -> str:
    def renumber(found: re.Match[str]) -> str:
        pk = new_ids.get(memory_pk(f"mem_{found[2]}") or 0)
        return found[1] + memory_id(pk).removeprefix("mem_") if pk else found[0]

    return _CITATION.sub(renumber, text)


def survey(archive: Archive, progress: Progress) -> Survey:
    job = progress.job
    extra = [section for section in sections.registered.values() if section.file in archive.sizes]
    for name in (records.WORKSPACES, records.CONVERSATIONS, records.MEMORIES, *(each.file for each in extra)):
        archive.verify(name)
    for section in extra:
        for record in archive.records(section.file, section.shape):
            if section.members:
                archive.member(record)
    found = Survey(
        Links(job.user, archive.member, newest_before=job.newest_before, with_forgotten=job.with_forgotten),
        {each["name"]: each for each in archive.records(records.WORKSPACES, records.WorkspaceRecord)},
        {each["id"]: each for each in archive.records(records.CONVERSATIONS, records.ConversationRecord)},
    )
    if any(each["workspace"] not in found.workspaces for each in found.conversations.values()):
        raise damaged("a conversation names a workspace that is not in it")
    edited = corrections.edited_in(archive)
    duplicates, digests = DuplicateFinder(job.user), defaultdict(list)
    has_forgotten = not job.with_forgotten and Mark.objects.filter(owner=job.user).exists()
    for line, memory in enumerate(archive.records(records.MEMORIES, records.MemoryRecord)):
        _add_memory(found, duplicates, line, memory, job.workspace or memory["workspace"])
        if memory["id"] in edited and memory["id"] in found.links.memories and not cited_by(memory):
            found.edits[memory["id"]] = memory["content"]
        if has_forgotten and memory["id"] not in found.links.memories:
            digests[tombstones.mark_of(memory["content"], memory["timestamp"], "")].append(memory["id"])
        progress.report(line / archive.sizes[records.MEMORIES])
    found.forgotten.update(pk for digest in marked_among([job.user_id], list(digests)) for pk in digests[digest])
    return found


def _add_memory(found: Survey, duplicates: DuplicateFinder, line: int, memory: Record, workspace: str) -> None:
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
    duplicate = duplicates.take(
        memory, workspace, conversation["external_id"] if conversation else None, found.openings.get(chat)
    )
    if duplicate is None:
        (found.citing if memory["type"] == MemoryType.SUMMARY or cited_by(memory) else found.plain).add(line)
        return
    found.links.memories[memory["id"]] = duplicate.pk
    if conversation and duplicate.conversation and duplicate.position is not None:
        found.links.conversations.setdefault(chat, duplicate.conversation)
        found.last_stored[chat] = max(found.last_stored.get(chat, 0), position)
        if duplicate.position != position:
            found.links.positions[chat, position] = duplicate.position
