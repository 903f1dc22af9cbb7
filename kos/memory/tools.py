"""The tool `memory_save`."""

from collections.abc import Sequence
from contextlib import suppress

from django.db import IntegrityError

from accounts.access import Scope
from kos.effects import journal
from kos.effects.models import Kind
from kos.markup import as_text, in_workspace
from kos.tools.types import Arguments, Caller, Change, Confirmation, Result, ToolError, ToolSpec, WriteTarget
from memories.deletion import leaks
from memories.models import Memory, MemoryType
from memories.notes import save_note
from memories.retrieval.pipeline import Hit
from memories.selectors import visible_memories
from memories.services import Draft
from nlp.relative_dates import with_dates
from nlp.terms import query_terms

EXCERPT_LENGTH = 200  # characters


def schema(required: Sequence[str], **properties: object) -> dict[str, object]:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def as_hit(memory: Memory) -> Hit:
    return Hit(memory, memory.content.strip()[:EXCERPT_LENGTH].strip())


def _as_lines(scope: Scope, hits: Sequence[Hit]) -> str:
    lines = []
    for hit in hits:
        memory, text = hit.memory, " ".join(hit.excerpt.split())
        moment = memory.timestamp.astimezone(scope.user.zone)
        text = text if memory.type == MemoryType.PAGE else with_dates(text, moment)
        more = "" if memory.content.rstrip().endswith(hit.excerpt) else " …"
        who = memory.speaker or memory.role or memory.type
        standing = ", outdated" if memory.superseded_by_id else ""
        where = in_workspace(scope, memory.workspace_id)
        lines.append(f"- “{text}{more}” ({who}, {moment.day} {moment:%B %Y}{standing}{where}) [{memory.public_id}]")
    return "\n".join(lines)


def _repeated_memories(caller: Caller, text: str) -> list[Memory]:
    """The memories that the text's author had read, and that the text repeats."""
    seen = {hit.memory.pk for hit in caller.in_view} | {caller.question or 0}
    terms = {0: frozenset(query_terms(text))}
    memories = visible_memories(caller.scope).filter(pk__in=seen)
    return [memory for memory in memories if leaks.revealing_texts(memory, terms, [memory.pk])]


def _was_saved_before(caller: Caller, content: str) -> bool:
    """Whether an earlier version of the message saved this, and the note could not be undone."""
    kept = journal.kept_effect(caller, [Kind.MEMORY], content)
    return bool(kept and Memory.objects.filter(pk=kept.target).exists())


def _writes_to(caller: Caller, arguments: Arguments) -> WriteTarget | None:
    workspace, content = caller.workspace or caller.scope.default_name, arguments["content"]
    if caller.by_order or _was_saved_before(caller, content):  # an order's note has the same readers as its chat
        return None
    sources = _repeated_memories(caller, content)
    resolved = {**arguments, "workspace": workspace, "sources": [memory.pk for memory in sources]}
    return WriteTarget(workspace, Confirmation(f"remember “{as_text(content)}”", resolved, [*map(as_hit, sources)]))


def _save_order(caller: Caller, arguments: Arguments) -> Memory:
    """It is not journaled: when the order is edited, chat keeps the old note as an outdated version."""
    content, messages = arguments["content"], list(Memory.objects.filter(pk__in=arguments["sources"]))
    note = Memory.objects.filter(type=MemoryType.NOTE, content=content, derived=caller.question or 0).first()
    if note is None:  # it exists if the order's reply is being regenerated
        draft = Draft(content, workspace=caller.workspace, sources=tuple(messages), anchor=arguments["anchor"])
        note, _ = save_note(user=caller.scope.user, draft=draft)
    note.derived.add(*messages)  # they hold the same words, so they are forgotten with the note
    return note


def _save(caller: Caller, arguments: Arguments) -> Result:
    if caller.by_order:
        return _saved(caller.scope, _save_order(caller, arguments))
    content, kind, scope = arguments["content"].strip(), arguments.get("type", MemoryType.NOTE), caller.scope
    if not content:
        raise ToolError("There is nothing to save: `content` is empty.")
    if _was_saved_before(caller, content):
        return Result(journal.not_repeated_text("saved that"))
    workspace = arguments.get("workspace") or caller.workspace or scope.default_name
    confirmed_sources = visible_memories(scope).filter(pk__in=arguments.get("sources", ()))
    sources = {*_repeated_memories(caller, content), *confirmed_sources}
    anchor = False if caller.by_model or "sources" in arguments else None
    note, is_new = save_note(
        user=scope.user, draft=Draft(content, kind, workspace, anchor=anchor, sources=tuple(sources))
    )
    if not is_new:  # a model that repeats itself
        return Result(f"Already saved:\n\n{_as_lines(scope, [as_hit(note)])}", {"id": note.public_id}, [as_hit(note)])
    note.derived.add(*(each for each in sources if each.pk == caller.question))  # the message holds the same words
    with suppress(IntegrityError):  # the message was forgotten meanwhile
        journal.record(caller, Kind.MEMORY, note.pk, note.content, after=journal.memory_fingerprint(note))
    return _saved(scope, note)


def _saved(scope: Scope, note: Memory) -> Result:
    hit = as_hit(note)
    change = Change("memory", "saved", hit.excerpt[:80], note.public_id)
    return Result(f"Saved:\n\n{_as_lines(scope, [hit])}", {"id": note.public_id}, [hit], [change])


SAVE = ToolSpec(
    name="memory_save",
    description="Remember a fact, preference, pattern or procedure for later conversations.",
    parameters=schema(
        ["content"],
        content={"type": "string", "minLength": 1, "maxLength": 100_000, "description": "In full sentences."},
        type={"type": "string", "enum": ["note", "pattern", "procedure"], "default": "note"},
    ),
    service="memory",
    run=_save,
    writes_to=_writes_to,
    seconds=120,
    examples=(
        "Remember that I park on level three",
        "Save this to memory",
        "Keep in mind that I don't eat fish",
        "Make a note that the code expires in June",
        "Store these steps as a procedure for next time",
        "Don't forget that Priya prefers mornings",
        "Jot down the result so that you have it later",
        "Commit that to memory",
        "For future reference, my shoe size is 42",
        "Hold on to this answer for me",
        "Record this as a pattern I keep running into",
        "Memorize the key points",
    ),
)
