"""Reading in parts, for text that exceeds the budget: a model takes notes on each part, and answers from the notes."""

from collections.abc import Sequence

from inference.tokens import estimate_tokens
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from nlp.layout import Span
from nlp.passages import split_passages
from routing import prompts
from routing.context.types import Material
from routing.types import Context

MAX_PARTS = 16  # model calls, besides the one that answers
_LEAST_NOTE = 50  # tokens
_FILL = 0.9  # the rest is for the label, and for the bars before lines of code


def stretches(context: Context, memory: Memory, span: Span) -> list[Hit]:
    """That much of the memory, in as few hits as can each fit the budget."""
    text, most = memory.content[slice(*span)], _FILL * context.policy.context_tokens
    runs: list[list[int]] = []
    used = most
    for start, end in split_passages(text):
        if (used := used + (cost := estimate_tokens(text[start:end]))) > most or not runs:
            runs.append([start, end])
            used = cost
        runs[-1][1] = end
    return [Hit(memory, text[start:end].strip()) for start, end in runs]


def _split(context: Context, hits: Sequence[Hit]) -> list[list[Hit]]:
    parts: list[list[Hit]] = []
    for hit in hits:
        if not parts or sum(map(prompts.cost, [*parts[-1], hit])) > context.policy.context_tokens:
            parts.append([])
        parts[-1].append(hit)
    return parts


def within_reach(context: Context, hits: Sequence[Hit]) -> tuple[list[Hit], str]:
    """The hits that a bounded number of calls can read, from the first to the last; and a remark if not all."""
    parts, policy = _split(context, hits), context.policy
    most = max(min(MAX_PARTS, policy.workflow_tokens // policy.context_tokens), 2)
    if len(parts) <= most:
        return list(hits), ""
    kept = [hit for n in range(most) for hit in parts[n * (len(parts) - 1) // (most - 1)]]
    share = max(sum(map(prompts.cost, kept)) / sum(map(prompts.cost, hits)), 0.01)
    return kept, (
        f"It is too long to read whole. About {share:.0%} of it was read, in {most} parts from start to end. "
        "Ask about a section to have all of that read."
    )


def are_needed(context: Context, hits: Sequence[Hit]) -> bool:
    return len(hits) > 1 and sum(map(prompts.cost, hits)) > context.policy.context_tokens


def note_prompts(context: Context, query: str, hits: Sequence[Hit]) -> list[prompts.Prompt]:
    """One for each part."""
    return [prompts.build(context, "summarize", query, Material(part)) for part in _split(context, hits)[:MAX_PARTS]]


def note_tokens(context: Context, parts: int, room: int) -> int:
    """The longest note on one part, so that all of them fit in `room` tokens."""
    return min(context.policy.answer_tokens, max(int(_FILL * room) // parts, _LEAST_NOTE))
