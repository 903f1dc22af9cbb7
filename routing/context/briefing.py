"""The context as text, for a program that calls a model of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inference.llm.redaction import redact_texts
from inference.tokens import estimate_tokens
from kos.work.search import WorkHit
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.secrets import disclosure_for
from routing import formatting, indexing_notice, planner, prompts, router
from routing.context import builder
from routing.context.needs import Need
from routing.context.types import Material
from routing.decision import RouteDecision
from routing.levels import recall
from routing.types import Context, RouteRequest


@dataclass(frozen=True)
class Briefing:
    text: str
    sources: Sequence[Hit]
    is_partial: bool
    work: Sequence[WorkHit] = ()


def _asks_for_history(context: Context, query: str) -> bool:
    """Such as "What did we do yesterday?", which names nothing to match."""
    is_of_a_period = recall.needs_of(context, query).choose(is_asked=True) == Need.PERIOD
    return is_of_a_period or not read_question(query, context.now).has_subject


def material_for(context: Context, query: str, *, is_a_search: bool = False, is_a_task: bool = False) -> Material:
    """What the planner would give chat's model. An order or a command in the query is not carried out."""
    context = replace(context, policy=replace(context.policy, gate="router", model_reranks=False))
    request = RouteRequest(query, has_model=True, needs_model=True, is_for_a_program=True, is_private=True)
    decision = RouteDecision("recall", 1.0, "", query) if is_a_search else router.decide(context, request)
    if decision.is_command:
        decision = RouteDecision("direct", 1.0, "", query)
    is_asked = decision.route in ("recall", "lookup", "synthesize")
    if is_a_task and not (is_asked and _asks_for_history(context, query)):
        found = builder.for_task(context, query, is_asked=is_asked)
    else:
        found = planner.plan(context, request, decision).material or Material()
    if context.scope.is_indexing:
        found = replace(found, findings=[*found.findings, indexing_notice.NOTICE])
    hits = prompts.within_budget(context, found.hits)  # a document may be longer than any one prompt
    return replace(found, hits=hits, is_partial=found.is_partial or len(hits) < len(found.hits))


def for_program(context: Context, query: str, max_tokens: int | None = None, *, is_a_task: bool = False) -> Briefing:
    """Within `max_tokens`, of which the profile takes at most a third unless room is left."""
    most = min(max_tokens or context.policy.most_context_tokens, context.policy.most_context_tokens)
    context = replace(context, policy=replace(context.policy, most_context_tokens=most))
    found = material_for(context, query, is_a_task=is_a_task)
    profile, disclosure = prompts.short_profile(context), disclosure_for(context.profile, query)
    formatting.load_standing(hit.memory for hit in (*found.hits, *profile))
    is_partial = found.is_partial
    while True:
        [text] = redact_texts([prompts.context_text(context, found, profile)], disclosure)
        if max_tokens is None or estimate_tokens(text) <= max_tokens:
            sources = {hit.memory.pk: hit for hit in (*found.hits, *profile)}
            return Briefing(text, list(sources.values()), is_partial, found.work)
        is_partial = True
        if profile and (not found.hits or 3 * sum(map(prompts.cost, profile)) > max_tokens):
            profile = profile[:-1]
        elif found.hits:
            found = replace(found, hits=found.hits[:-1])
        elif found.work or found.findings or found.is_partial:
            found = Material()
