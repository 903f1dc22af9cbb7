"""A preview of forgetting, and its outcome, as Markdown for chat and for the tool."""

from collections.abc import Sequence

from accounts.access import Scope
from accounts.audience import Audience
from kos.markup import as_text
from memories.deletion.forgetting import BACKUPS
from memories.deletion.plans import Kind, Plan
from memories.deletion.previews import NOTICE, Entry, Preview, counted, visible_effects, what_goes
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from memories.selectors import visible_memories

_QUOTED = 200  # characters


def _line(scope: Scope, entry: Entry) -> str:
    day = entry.timestamp.astimezone(scope.user.zone)
    about = as_text(f"{entry.label}, {day.day} {day:%B %Y}" + (entry.workspace and f", in {entry.workspace}"))
    # Not a Markdown list, which a client would number anew.
    start = f"**{entry.number}.**" if entry.number else "-"
    cited = f" [{entry.item.public_id}]" if isinstance(entry.item, Memory) else ""
    return f"{start} “{as_text(entry.item.content[: 5 * _QUOTED], _QUOTED)}” ({about}){cited}"


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    return [heading, "  \n".join(lines)] if lines else []


def describe(scope: Scope, preview: Preview) -> str:
    """To follow "This would"."""
    ticked = [_line(scope, entry) for entry in preview.entries if entry.is_ticked]
    unticked = [_line(scope, entry) for entry in preview.entries if not entry.is_ticked]
    effects = [*(as_text(effect.text) for effect in preview.effects), *filter(None, [preview.hidden_text])]
    heading = f"forget {preview.what_goes}:"
    parts = [
        *(_section(heading, ticked) or ["forget nothing yet, since nothing is chosen."]),
        *_section("Not chosen, so staying:", unticked),
        *_section("Replies, quotes and summaries that go too:", [_line(scope, each) for each in preview.related]),
        *_section("Other effects:", [f"- {text}" for text in effects]),
    ]
    return "\n\n".join([*parts, NOTICE] if preview.has_ticks else parts)


def sources_of(scope: Scope, preview: Preview) -> list[Hit]:
    """Every memory that the text quotes, so that the text is forgotten with any of them."""
    revived = visible_memories(scope).filter(pk__in=preview.plan.changed(Kind.CURRENT_AGAIN))
    pages = [entry.item.page_id or 0 for entry in preview.entries if not isinstance(entry.item, Memory)]
    quoted = dict.fromkeys([*preview.memories, *revived, *visible_memories(scope).filter(pk__in=pages)])
    return [Hit(memory, memory.content.strip()[:_QUOTED].strip()) for memory in quoted]


def outcome(audience: Audience, plan: Plan) -> str:
    """It repeats no words, since it may be stored."""
    if not (plan.chosen or plan.record_ids):
        return "Nothing was forgotten: nothing was chosen, or it had gone already."
    more = len(plan.memory_ids) - len(plan.chosen)
    also = f", with {counted(more, 'reply, quote or summary', 'replies, quotes or summaries')}" if more else ""
    revived = [effect.public_id for effect in visible_effects(audience, plan) if effect.kind == Kind.CURRENT_AGAIN]
    current = f" Current again: {', '.join(revived)}." if revived else ""
    return f"Forgotten: {what_goes(plan)}{also}.{current} {BACKUPS}"
