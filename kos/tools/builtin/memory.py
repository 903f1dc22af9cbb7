"""Tools to search and add to memories."""

from collections.abc import Sequence

from accounts.access import Scope
from kos.markup import as_text
from kos.tools.results import in_workspace
from kos.tools.types import Arguments, BuiltIn, Caller, Change, Result, ToolError, Write
from memories.deletion import leaks
from memories.models import Memory, MemoryType
from memories.notes import save_note
from memories.retrieval import pipeline
from memories.retrieval.pipeline import Hit
from memories.selectors import visible_memories
from memories.services import Draft
from nlp.relative_dates import with_dates
from nlp.terms import query_terms

_QUOTED = 200  # characters


def opening(memory: Memory) -> Hit:
    return Hit(memory, memory.content.strip()[:_QUOTED].strip())


def as_lines(scope: Scope, hits: Sequence[Hit]) -> str:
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


def _as_json(scope: Scope, hit: Hit) -> dict[str, object]:
    memory = hit.memory
    return {
        "id": memory.public_id,
        "content": hit.excerpt,
        "type": memory.type,
        "workspace": scope.names.get(memory.workspace_id),
        "timestamp": memory.timestamp.isoformat(),
        "outdated": bool(memory.superseded_by_id),
        "score": hit.score,
    }


def search(caller: Caller, arguments: Arguments) -> Result:
    scope, limit = caller.scope.within(arguments.get("workspace") or None), arguments.get("limit", 5)
    found = pipeline.search(scope, pipeline.Search(arguments["query"], limit + 1, caller.strategy)).hits
    hits = [hit for hit in found if hit.is_related and hit.memory.pk != caller.question][:limit]
    data = {"memories": [_as_json(scope, hit) for hit in hits]}
    return Result(as_lines(scope, hits) or "There is nothing on that in memory.", data, hits)


def _drawn_from(caller: Caller, text: str) -> list[Memory]:
    """What the writer had in view and repeats."""
    seen = {hit.memory.pk for hit in caller.in_view} | {caller.question or 0}
    terms = {0: frozenset(query_terms(text))}
    memories = visible_memories(caller.scope).filter(pk__in=seen)
    return [memory for memory in memories if leaks.giving_away(memory, terms, [memory.pk])]


def _destination(caller: Caller, arguments: Arguments) -> Write:
    workspace, content = caller.workspace or caller.scope.default_name, arguments["content"]
    drawn = _drawn_from(caller, content)
    pinned = {**arguments, "workspace": workspace, "sources": [memory.pk for memory in drawn]}
    return Write(workspace, f"remember “{as_text(content)}”", pinned, [opening(memory) for memory in drawn])


def save(caller: Caller, arguments: Arguments) -> Result:
    content, kind, scope = arguments["content"].strip(), arguments.get("type", MemoryType.NOTE), caller.scope
    if not content:
        raise ToolError("There is nothing to save: `content` is empty.")
    workspace = arguments.get("workspace") or caller.workspace or scope.default_name
    origins = {*_drawn_from(caller, content), *visible_memories(scope).filter(pk__in=arguments.get("sources", ()))}
    anchor = False if caller.by_model or "sources" in arguments else None
    draft = Draft(content, kind, workspace, anchor=anchor, sources=tuple(origins))
    note, is_new = save_note(user=scope.user, draft=draft)
    if not is_new:  # a model that repeats itself
        return Result(f"Already saved:\n\n{as_lines(scope, [opening(note)])}", {"id": note.public_id}, [opening(note)])
    note.derived.add(*(each for each in origins if each.pk == caller.question))  # it holds the same words
    hit = opening(note)
    change = Change("memory", "saved", hit.excerpt[:80], note.public_id)
    return Result(f"Saved:\n\n{as_lines(scope, [hit])}", {"id": note.public_id}, [hit], [change])


def schema(required: Sequence[str], **properties: object) -> dict[str, object]:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


TOOLS = [
    BuiltIn(
        "memory_search",
        "Search what the user has said or saved: past conversations, notes and facts about their life.",
        schema(
            ["query"],
            query={"type": "string", "minLength": 1, "maxLength": 5000, "description": "A question or keywords."},
            limit={"type": "integer", "minimum": 1, "maximum": 100, "default": 5},
            workspace={"type": "string", "maxLength": 251, "description": "Only this one. Default: all."},
        ),
        "memory",
        search,
        only_reads=True,
        is_cached=True,
        examples=(
            "What did I tell you about my sister?",
            "Search my memories for the boiler repair",
            "Do you remember which laptop I bought?",
            "Look through our past conversations for that recipe",
            "When did I last mention the dentist?",
            "Find what I said about changing jobs",
            "Check what you know about my allergies",
            "Remind me how I fixed this last time",
            "Have we talked about Portugal before?",
            "Pull up everything I've mentioned on the mortgage",
            "What were my reasons for choosing that school?",
            "Recall my preferences for hotels",
        ),
    ),
    BuiltIn(
        "memory_save",
        "Remember a fact, preference, pattern or procedure for later conversations.",
        schema(
            ["content"],
            content={"type": "string", "minLength": 1, "maxLength": 100_000, "description": "In full sentences."},
            type={"type": "string", "enum": ["note", "pattern", "procedure"], "default": "note"},
        ),
        "memory",
        save,
        writes_to=_destination,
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
    ),
]
