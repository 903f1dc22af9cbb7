"""The tool `memory_search`, through which a model or an MCP client uses the context builder."""

from dataclasses import replace

from accounts.access import Scope
from kos.markup import in_workspace
from kos.memory.tools import schema
from kos.tools.types import Arguments, Caller, Result, ToolSpec
from memories.retrieval.pipeline import Hit
from routing import formatting, prompts
from routing.context import builder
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


def _search(caller: Caller, arguments: Arguments) -> Result:
    whole = Context(caller.scope, policy=Policy(strategy=caller.strategy), audience=caller.audience)
    context = whole.within(arguments.get("workspace") or None)
    found = builder.build(context, arguments["query"], is_asked=True)
    hits = [hit for hit in found.hits if hit.memory.pk != caller.question]
    found = replace(found, is_partial=found.is_partial and "limit" not in arguments)
    hits, scope = hits[: arguments.get("limit")], context.scope
    lines = [f"- {formatting.quote(context, hit)}{in_workspace(scope, hit.memory.workspace_id)}" for hit in hits]
    lines += [f"- “{each['text']}” ({each['label']})" for each in prompts.described_work(context, found.work)]
    text = "\n\n".join(filter(None, [*found.findings, "\n".join(lines), _PARTIAL * found.is_partial]))
    data = {"memories": [_as_json(scope, hit) for hit in hits], "incomplete": found.is_partial}
    return Result(text or "There is nothing on that in memory.", data, hits)


SEARCH = ToolSpec(
    name="memory_search",
    description="Search what the user has said or saved: past conversations, notes and facts about their life.",
    parameters=schema(
        ["query"],
        query={"type": "string", "minLength": 1, "maxLength": 5000, "description": "A question or keywords."},
        limit={"type": "integer", "minimum": 1, "maximum": 100, "description": "Default: as many as the query needs."},
        workspace={"type": "string", "maxLength": 251, "description": "Only this one. Default: all."},
    ),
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
