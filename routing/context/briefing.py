"""The context as text, for a program that calls a model of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inference.llm.redaction import redact_texts
from inference.tokens import estimate_tokens
from memories.retrieval.pipeline import Hit
from memories.secrets import disclosure_for
from routing import prompts, router
from routing.context import builder
from routing.context.types import Material
from routing.types import Context, RouteRequest


@dataclass(frozen=True)
class Briefing:
    text: str
    sources: Sequence[Hit]
    is_partial: bool


def for_program(context: Context, query: str, max_tokens: int | None = None) -> Briefing:
    """Within `max_tokens`, of which the profile takes at most a third unless room is left."""
    route = router.decide(context, RouteRequest(query, has_model=True, is_for_a_program=True)).route
    found = builder.build(context, query, is_asked=route in ("lookup", "recall", "synthesize"), tokens=max_tokens)
    profile, disclosure = prompts.short_profile(context), disclosure_for(context.profile, query)
    while True:
        [text] = redact_texts([prompts.context_text(context, found, profile)], disclosure)
        if max_tokens is None or estimate_tokens(text) <= max_tokens:
            sources = {hit.memory.pk: hit for hit in (*found.hits, *profile)}
            return Briefing(text, list(sources.values()), found.is_partial)
        if profile and (not found.hits or 3 * sum(map(prompts.cost, profile)) > max_tokens):
            profile = profile[:-1]
        elif found.hits:
            found = replace(found, hits=found.hits[:-1])
        elif found.work or found.findings or found.is_partial:
            found = Material()
