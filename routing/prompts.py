"""Lays out memories for the language model, within the budget. The words are in templates/prompts/."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.template.loader import render_to_string

from inference.tokens import estimate_tokens, truncate_middle
from memories.anchors import anchors_of
from memories.anchors import within_budget as anchors_within_budget
from memories.retrieval.pipeline import Hit
from routing import formatting
from routing.types import Context

_LABEL_TOKENS = 15  # a memory's id, date and speaker
_TYPICAL_ANSWER_TOKENS = 60
_MAX_QUESTION_LENGTH = 3000  # characters


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    request: str = ""  # the user's own words in it, which decide what secrets the model may see

    @property
    def estimated_tokens(self) -> int:
        """With a typical answer."""
        return estimate_tokens(self.system + self.user) + _TYPICAL_ANSWER_TOKENS


def cost(hit: Hit) -> int:
    return estimate_tokens(hit.excerpt) + _LABEL_TOKENS


def within_budget(context: Context, hits: Sequence[Hit]) -> list[Hit]:
    """The hits, in order, that fit the context budget."""
    kept, left = [], context.policy.context_tokens
    for hit in hits:
        if cost(hit) <= left:
            kept.append(hit)
            left -= cost(hit)
    return kept


@cache
def _system() -> str:
    return render_to_string("prompts/system.txt").strip()


def _shortened(question: str) -> str:
    return truncate_middle(question, _MAX_QUESTION_LENGTH // 2, gap=" […] ")


def described(context: Context, hit: Hit) -> dict[str, str]:
    memory, standing = hit.memory, formatting.outdated_label(hit.memory)
    return {
        "id": memory.public_id,
        "day": formatting.day(context, memory.timestamp),
        "who": formatting.who(context, memory, user="user"),
        # On one line, so that a memory's text cannot pass for another memory or for the question.
        "text": (f"({standing}) " if standing else "") + formatting.dated(context, hit),
    }


def _profile(context: Context) -> list[dict[str, str]]:
    """Facts about the user from outside the request's workspace, where its searches do not look."""
    if context.profile is None:
        return []
    outside = [each for each in anchors_of(context.profile) if each.memory.workspace_id not in context.scope.names]
    kept = anchors_within_budget(outside, context.policy.anchor_tokens)
    return [described(context, Hit(each.memory, each.text)) for each in reversed(kept)]


def build(context: Context, task: str, question: str, hits: Sequence[Hit], **values: Any) -> Prompt:
    in_order = sorted(hits, key=lambda hit: (hit.memory.timestamp, hit.memory.pk))
    memories = [described(context, hit) for hit in in_order]
    values |= {"memories": memories, "question": _shortened(question), "today": formatting.day(context, context.now)}
    values["profile"] = _profile(context) if task == "synthesize" else []
    return Prompt(_system(), render_to_string(f"prompts/{task}.txt", values).strip(), _shortened(question))


def estimated_cost(context: Context, question: str, hits: Sequence[Hit]) -> int:
    """What level 3 would use on this question and these memories."""
    given = within_budget(context, hits[: context.policy.context_memories])
    return estimate_tokens(_system() + _shortened(question)) + sum(map(cost, given)) + _TYPICAL_ANSWER_TOKENS
