"""The tool `memory_search`, through which a model or an MCP client uses the context builder."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from accounts.access import Scope
from kos.markup import in_workspace
from kos.memory.tools import schema
from kos.tools.types import Arguments, BadArguments, Caller, Result, ToolSpec
from memories.retrieval.pipeline import Hit
from memories.selectors import Filters
from nlp.dates import EARLIEST, LATEST, midnight
from routing import formatting
from routing.context import briefing, periods
from routing.context.types import Material
from routing.policy import Policy
from routing.types import Context

_PARTIAL = "These are only the best matches. Narrow the query or the dates for more."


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


def _day(context: Context, arguments: Arguments, name: str, days_later: int = 0) -> datetime | None:
    try:
        day = date.fromisoformat(arguments[name][:10]) + timedelta(days_later) if arguments.get(name) else None
    except (ValueError, OverflowError):
        raise BadArguments(f"`{name}` must be a date such as 2026-03-10.") from None
    return min(max(midnight(day, context.scope.user.zone), EARLIEST), LATEST) if day else None


def _material(context: Context, arguments: Arguments) -> Material:
    query = arguments.get("query", "").strip()
    start, end = _day(context, arguments, "date_from"), _day(context, arguments, "date_to", 1)
    if query:
        dates = Filters(date_from=start, date_to=end and end - timedelta.resolution) if start or end else None
        return briefing.material_for(replace(context, filters=dates), query, is_a_search=True)
    if not (start or end):
        raise BadArguments("Give a `query`, or dates.")
    return periods.between(context, start or EARLIEST, end or LATEST, context.policy.context_tokens)


def _line(context: Context, hit: Hit) -> str:
    memory, standing = hit.memory, formatting.outdated_label(hit.memory)
    label = ", ".join(
        filter(None, [formatting.who(context, memory, "user"), formatting.day(context, memory.timestamp), standing])
    )
    text, where = formatting.for_model(context, hit), in_workspace(context.scope, memory.workspace_id)
    return (
        f"- ({label}{where}) [{memory.public_id}] {text}"
        if "\n" in text
        else f"- “{text}” ({label}{where}) [{memory.public_id}]"
    )


def _search(caller: Caller, arguments: Arguments) -> Result:
    whole = Context(caller.scope, policy=Policy(strategy=caller.strategy), audience=caller.audience)
    context = whole.within(arguments.get("workspace") or None)
    found = _material(context, arguments)
    hits = [hit for hit in found.hits if hit.memory.pk != caller.question]
    found = replace(found, is_partial=found.is_partial and bool(hits) and "limit" not in arguments)
    hits, scope = hits[: arguments.get("limit")], context.scope
    formatting.load_standing(hit.memory for hit in hits)
    lines = [
        *(_line(context, hit) for hit in hits),
        *(f"- {formatting.work_item(context, each)}" for each in found.work),
    ]
    text = "\n\n".join(filter(None, [*found.findings, "\n".join(lines), _PARTIAL * found.is_partial]))
    data = {"memories": [_as_json(scope, hit) for hit in hits], "incomplete": found.is_partial}
    data |= {"indexing": True} if scope.is_indexing else {}
    return Result(text or "There is nothing on that in memory.", data, hits)


SEARCH = ToolSpec(
    name="memory_search",
    description="Search what the user has said or saved: past conversations, notes and facts about their life.",
    parameters=schema(
        [],
        query={"type": "string", "maxLength": 5000, "description": "A question or keywords. None: all of those dates."},
        date_from={"type": "string", "maxLength": 40, "description": "YYYY-MM-DD"},
        date_to={"type": "string", "maxLength": 40, "description": "YYYY-MM-DD, inclusive"},
        limit={"type": "integer", "minimum": 1, "maximum": 100, "description": "Default: as many as the query needs."},
        workspace={"type": "string", "maxLength": 251, "description": "Only this one. Default: all."},
    )
    | {"minProperties": 1},
    service="memory",
    run=_search,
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
)
