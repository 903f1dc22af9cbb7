"""The export's Markdown files: one for each conversation, and one for each year of a workspace's notes."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from zoneinfo import ZoneInfo

from django.utils.text import slugify

from accounts.models import User
from memories.ids import memory_id
from memories.models import Conversation, Memory
from memories.versions import by_branch

_MAX_SLUG_BYTES = 80  # bytes
_CHUNK_SIZE = 200
_DEVICES = {"con", "prn", "aux", "nul", *(f"{port}{number}" for port in ("com", "lpt") for number in range(10))}


def _slug(text: str) -> str:
    """Only letters, digits, hyphens and underscores, so that it is a plain name on every system."""
    return slugify(text, allow_unicode=True).encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").strip("-")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _entries(title: str, memories: Iterable[Memory], zone: ZoneInfo) -> Iterator[str]:
    yield f"# {_one_line(title)}\n"
    for memory in memories:
        who = memory.speaker or (memory.role or memory.type).capitalize()
        facts = [_one_line(who), f"{memory.timestamp.astimezone(zone):%Y-%m-%d %H:%M}", memory.public_id]
        if memory.superseded_by_id:
            facts.append(f"superseded by {memory_id(memory.superseded_by_id)}")
        yield f"\n## {' · '.join(facts)}\n\n{memory.content.strip()}\n"


def _transcript(conversation: Conversation, messages: list[Memory], zone: ZoneInfo) -> Iterator[str]:
    """The shown branch, and then each other branch from where it forks."""
    (_, shown), *others = by_branch(conversation, messages)
    yield from _entries(conversation.title or "Untitled", shown, zone)
    for after, own in others:
        yield "\n"
        yield from _entries(f"Another version, {f'after {after.public_id}' if after else 'from the start'}", own, zone)


def _name(conversation: Conversation, zone: ZoneInfo) -> str:
    parts = [f"{conversation.created_at.astimezone(zone):%Y-%m-%d}", _slug(conversation.title), conversation.public_id]
    return "-".join(filter(None, parts))


def documents(user: User) -> Iterator[tuple[str, Iterator[str]]]:
    """Each file's name and text. Read one to its end before asking for the next."""
    zone, folders = user.zone, set(_DEVICES)
    for workspace in user.workspaces.order_by("pk"):
        folder = _slug(workspace.name) or "workspace"
        while folder in folders:
            folder += "_"
        folders.add(folder)
        memories = user.memories.filter(workspace=workspace).defer("metadata")
        notes = memories.filter(conversation=None).order_by("timestamp", "pk").iterator(_CHUNK_SIZE)
        for year, own in groupby(notes, lambda note: note.timestamp.astimezone(zone).year):
            yield f"markdown/{folder}/notes-{year}.md", _entries(f"Notes of {year} in {workspace.name}", own, zone)
        messages = memories.exclude(conversation=None).select_related("conversation")
        in_order = messages.order_by("conversation", "position").iterator(_CHUNK_SIZE)
        for conversation, own in groupby(in_order, lambda message: message.conversation):
            assert conversation
            name = f"markdown/{folder}/conversations/{_name(conversation, zone)}.md"
            yield name, _transcript(conversation, list(own), zone)
