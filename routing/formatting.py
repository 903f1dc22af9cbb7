"""The readable form of answers."""

from collections.abc import Sequence
from datetime import datetime

from memories.models import Memory, MemoryType
from memories.retrieval.pipeline import Hit
from nlp.facts import read_facts
from nlp.relative_dates import with_dates
from routing.types import Context


def day(context: Context, moment: datetime) -> str:
    local = moment.astimezone(context.scope.user.zone)
    return f"{local.day} {local:%B %Y}"


def who(context: Context, memory: Memory, user: str = "you") -> str:
    """The speaker. Anyone can share a workspace with the user, so its memories are never shown as the user's own."""
    grant = next((each for each in context.scope.grants if each.workspace_id == memory.workspace_id), None)
    place = ""
    if grant and grant.is_shared:
        user = f"{user} or a guest" if grant.owner_id == context.scope.user.pk else "a member"
        place = f" in the shared workspace {grant.name}"
    return (memory.speaker or {"user": user, None: memory.type}.get(memory.role) or str(memory.role)) + place


def dated(context: Context, hit: Hit) -> str:
    """The excerpt on one line, with its relative dates spelled out."""
    text, memory = " ".join(hit.excerpt.split()), hit.memory
    if memory.type in (MemoryType.PAGE, MemoryType.SUMMARY):  # their words are not all from one moment
        return text
    return with_dates(text, memory.timestamp.astimezone(context.scope.user.zone))


def outdated_label(memory: Memory) -> str:
    """Empty for a memory that nothing has replaced."""
    if not memory.superseded_by_id:
        return ""
    return "partly outdated" if len(read_facts(memory.content)) > 1 else "outdated"


def quote(context: Context, hit: Hit) -> str:
    memory, excerpt = hit.memory, hit.excerpt
    before = "" if memory.content.lstrip().startswith(excerpt) else "… "
    after = "" if memory.content.rstrip().endswith(excerpt) else " …"
    label = ", ".join(filter(None, [who(context, memory), day(context, memory.timestamp), outdated_label(memory)]))
    if not excerpt.strip():  # only a page can be empty
        return f"An empty page ({label}) [{memory.public_id}]"
    return f"“{before}{dated(context, hit)}{after}” ({label}) [{memory.public_id}]"


def quotes(context: Context, hits: Sequence[Hit]) -> str:
    return quote(context, hits[0]) if len(hits) == 1 else "\n".join(f"- {quote(context, hit)}" for hit in hits)


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}" if number else f"no {plural}"
