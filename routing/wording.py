"""The readable form of answers."""

from collections.abc import Sequence
from datetime import datetime

from memories.models import Memory
from memories.retrieval.pipeline import Hit
from routing.answers import Context


def day(context: Context, moment: datetime) -> str:
    local = moment.astimezone(context.scope.user.zone)
    return f"{local.day} {local:%B %Y}"


def who(memory: Memory) -> str:
    return memory.speaker or {"user": "you", None: memory.type}.get(memory.role) or str(memory.role)


def quote(context: Context, hit: Hit) -> str:
    memory, excerpt = hit.memory, hit.excerpt
    before = "" if memory.content.lstrip().startswith(excerpt) else "… "
    after = "" if memory.content.rstrip().endswith(excerpt) else " …"
    words = " ".join(excerpt.split())
    return f"“{before}{words}{after}” ({who(memory)}, {day(context, memory.timestamp)}) [{memory.public_id}]"


def quotes(context: Context, hits: Sequence[Hit]) -> str:
    return quote(context, hits[0]) if len(hits) == 1 else "\n".join(f"- {quote(context, hit)}" for hit in hits)


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}" if number else f"no {plural}"
