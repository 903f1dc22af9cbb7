"""Level 1: SQL alone."""

from dataclasses import replace

from accounts.access import Scope
from memories import counts
from memories.models import Memory
from memories.selectors import Filters, find_memories, get_memory, visible_conversations
from routing import formatting
from routing.types import Answer, Context, as_hit

_EXAMPLES = 5
_EXPLANATION = "SQL answers it exactly."


def get(context: Context, entity_id: str) -> Answer:
    with context.stopwatch.stage("sql"):
        memory = get_memory(context.scope, entity_id)
    hit = as_hit(memory)
    return Answer("get", 1, hit, memory.content, _EXPLANATION, [hit])


def _described(context: Context, filters: Filters, workspace: str | None) -> str:
    """The conditions in words, so that the user sees how the question was read."""
    parts = [
        f" about “{filters.topic}”" if filters.topic else "",
        f" in the workspace {workspace}" if workspace else "",
        " within those filters" if filters.needs_a_memory else "",
    ]
    first, last = (moment and formatting.day(context, moment) for moment in (filters.date_from, filters.date_to))
    if first and last:
        parts.append(f" from {first}" if first == last else f" from {first} to {last}")
    elif first or last:
        parts.append(f" since {first}" if first else f" up to {last}")
    return "".join(parts)


def _counted(scope: Scope, filters: Filters, conversations: bool) -> tuple[int, list[Memory]]:
    """How many there are, and the newest few."""
    if conversations and filters == Filters():  # as in the sidebar, also those with nothing worth finding
        return visible_conversations(scope).count(), []
    if not conversations and counts.can_count(scope, filters):
        return counts.count_on_topic(scope, filters, _EXAMPLES)
    memories = find_memories(scope, filters)
    if conversations:
        memories = memories.filter(conversation__isnull=False)
    number = (memories.values("conversation").order_by().distinct() if conversations else memories).count()
    return number, list(memories[:_EXAMPLES]) if number and filters != Filters() else []


def count(context: Context, filters: Filters, workspace: str | None = None, conversations: bool = False) -> Answer:
    """With `conversations`, counts those that hold a matching message."""
    with context.stopwatch.stage("sql"):
        scope = context.scope.within(workspace)
        number, latest = _counted(scope, filters, conversations)
        others = replace(scope, grants=tuple(each for each in scope.grants if each.owner_id != scope.user.pk))
        theirs = _counted(others, filters, conversations)[0] if number and others.grants and not workspace else 0
        examples = [as_hit(memory) for memory in latest]
    noun = "conversation" if conversations else filters.type or "memory"
    sentence = f"You have {formatting.counted(number, noun)}{_described(context, filters, workspace)}."
    if theirs:  # "My memory" shows only the user's own
        sentence += f" That includes {theirs:,} in workspaces that others share with you."
    return Answer("count", 1, sentence, sentence, _EXPLANATION, examples, extras={"count": number})


def exists(context: Context, filters: Filters, workspace: str | None = None, conversations: bool = False) -> Answer:
    counted = count(context, filters, workspace, conversations)
    found = counted.extras["count"] > 0
    sentence = f"{'Yes' if found else 'No'}. {counted.text}"
    return replace(
        counted, operation="exists", value=sentence, text=sentence, extras={"exists": found, **counted.extras}
    )


def newest(context: Context, filters: Filters, limit: int, workspace: str | None = None) -> Answer:
    """A list with no topic, such as today's notes, needs no search."""
    with context.stopwatch.stage("sql"):
        memories = find_memories(context.scope.within(workspace), filters)
        hits = [as_hit(memory) for memory in memories[:limit]]
        number = memories.count() if len(hits) == limit else len(hits)
    sentence = (
        f"You have {formatting.counted(number, filters.type or 'memory')}{_described(context, filters, workspace)}."
    )
    listing = f"{' The newest:' if number > limit else ''}\n{formatting.quotes(context, hits)}" if hits else ""
    return Answer("list", 1, hits, sentence + listing, _EXPLANATION, hits, extras={"count": number})
