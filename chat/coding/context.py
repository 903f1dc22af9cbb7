"""What a coding agent is told with a prompt."""

from collections.abc import Collection
from dataclasses import replace

from django.template.loader import render_to_string

from accounts.access import Scope
from accounts.audience import audience_of_program
from inference.tokens import truncate_middle
from memories.coding import CONTEXT_TAG
from memories.selectors import Filters
from routing.context import briefing
from routing.context.briefing import Briefing
from routing.grammar.dialogue import is_small_talk
from routing.policy import policy_for
from routing.types import Context

_MAX_TOKENS = 1200
_MAX_CHARACTERS = 9500  # agents take 10,000
_END_CHARACTERS = 1000  # read from each end of a long prompt
_NOTHING = Briefing("", (), is_partial=False)


def for_prompt(scope: Scope, workspace: str, prompt: str, in_view: Collection[int]) -> Briefing:
    """Only from that workspace: the user's personal profile is not for a coding agent."""
    if is_small_talk(prompt):
        return _NOTHING
    audience = audience_of_program(scope, workspace)
    audience = replace(audience, profile=audience.scope)
    context = Context(
        audience.scope, policy=policy_for(scope.user), filters=Filters(without=in_view), audience=audience
    )
    told = briefing.for_program(context, truncate_middle(prompt, _END_CHARACTERS), _MAX_TOKENS, is_a_task=True)
    if not (told.sources or told.work):
        return _NOTHING
    values = {"tag": CONTEXT_TAG, "context": told.text.replace(CONTEXT_TAG, "context")[:_MAX_CHARACTERS]}
    return replace(told, text=render_to_string("prompts/coding_agent.txt", values).strip())
