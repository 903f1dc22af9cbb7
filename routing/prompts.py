"""Lays out memories for the language model, within the budget. The words are in templates/prompts/."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.template.loader import render_to_string

from inference.tokens import estimate_tokens, truncate_middle
from kos.work.search import WorkHit
from memories.profile import selectors as profile
from memories.profile.selectors import Fact
from memories.retrieval.pipeline import Hit
from routing import formatting
from routing.context.types import Material
from routing.types import Context

_LABEL_TOKENS = 8  # a memory's id and date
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


def within_budget(context: Context, hits: Sequence[Hit], tokens: int | None = None) -> list[Hit]:
    """The hits, in order, that fit in `tokens`, or else in the most that the policy allows."""
    kept, left = [], context.policy.context_tokens if tokens is None else tokens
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
        # Laid out so that a memory's text cannot pass for another memory or for the question.
        "text": (f"({standing}) " if standing else "") + formatting.for_model(context, hit),
    }


def described_work(context: Context, found: Sequence[WorkHit]) -> list[dict[str, str]]:
    def label(each: WorkHit) -> str:
        if each.day:
            return f"{'done on' if each.done else 'planned for'} {each.day.day} {each.day:%B %Y}"
        return f"{formatting.day(context, each.time)}, {'closed ' * each.done}thread {' '.join(each.thread.split())}"

    return [{"label": label(each), "text": " ".join(each.text.split())} for each in found]


def short_profile(context: Context, facts: Sequence[Fact] | None = None) -> list[Hit]:
    """Newest first. It queries only if `facts` are not given."""
    facts = profile.profile_of(context.profile, anchors_only=True) if facts is None else facts
    return [Hit(fact.memory, fact.text) for fact in profile.short_profile(facts, context.policy.anchor_tokens)]


def context_text(context: Context, found: Material, about_user: Sequence[Hit] = (), *, with_ids: bool = True) -> str:
    """What is remembered, as every model and program is told it. It makes no query."""

    def in_order(hits: Sequence[Hit]) -> list[dict[str, str]]:
        return [described(context, hit) for hit in sorted(hits, key=lambda hit: (hit.memory.timestamp, hit.memory.pk))]

    given = {hit.memory.pk: hit.excerpt for hit in found.hits}
    values = {
        "profile": in_order([hit for hit in about_user if hit.excerpt not in given.get(hit.memory.pk, "")]),
        "memories": in_order(found.hits),
        "work": described_work(context, found.work),
        "with_ids": with_ids,
        "notes": found.notes,
        "findings": found.findings,
        "is_partial": found.is_partial,
    }
    return render_to_string("prompts/context.txt", values).strip()


def build(context: Context, task: str, question: str, found: Material, **values: Any) -> Prompt:
    about_user = short_profile(context) if task == "synthesize" else []
    formatting.load_standing(hit.memory for hit in (*found.hits, *about_user))
    remembered = context_text(context, found, about_user)
    values |= {"context": remembered, "question": _shortened(question), "today": formatting.day(context, context.now)}
    return Prompt(_system(), render_to_string(f"prompts/{task}.txt", values).strip(), _shortened(question))


def estimated_cost(context: Context, question: str, hits: Sequence[Hit]) -> int:
    """What level 3 would use on this question and these memories."""
    given = within_budget(context, hits)
    return estimate_tokens(_system() + _shortened(question)) + sum(map(cost, given)) + _TYPICAL_ANSWER_TOKENS
