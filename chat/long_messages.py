"""Shortens a message that the model's window cannot hold. What is stored and searched stays whole."""

from dataclasses import replace
from typing import Any

from chat.types import TurnContext
from inference.tokens import estimate_tokens, truncate_middle
from routing.policy import Policy

NOTICE = "That message is too long for the model, which read only its start and its end."
_GAP = "\n\n[… the middle of this message is left out, because it is too long …]\n\n"
_OTHER_TOKENS = 1200  # for the instructions, the profile and a few memories
_LEAST_TOKENS = 1000


def fitted(chat: TurnContext, policy: Policy) -> TurnContext:
    """What a client with tools or a format sends is left alone."""
    request = chat.request
    earlier = sum(estimate_tokens(each.asked + each.answered) for each in chat.history[-policy.hot_turns[1] :])
    taken = policy.answer_tokens + _OTHER_TOKENS + min(earlier, policy.hot_tokens) + estimate_tokens(request.system)
    room = max(policy.window - taken, _LEAST_TOKENS)

    def fit(content: Any) -> Any:
        if isinstance(content, list):
            return [part | {"text": fit(part["text"])} if part["type"] == "text" else part for part in content]
        tokens = estimate_tokens(content or "")
        return content if tokens <= room else truncate_middle(content, len(content) * room // tokens // 2, _GAP)

    if request.manages_context:
        return chat
    messages = [message | {"content": fit(message["content"])} for message in request.messages]
    if fit(request.message) == request.message and messages == list(request.messages):
        return chat
    return replace(chat, request=replace(request, message=fit(request.message), messages=messages))
