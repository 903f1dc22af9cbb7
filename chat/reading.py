"""Has the model read a long text in parts, before it writes the reply."""

import time
from collections.abc import Callable
from dataclasses import replace

from chat.events import Event
from chat.prompt import Prompt, PromptInputs
from chat.types import TurnContext
from core import executors
from inference.llm import client
from inference.llm.redaction import disclosing, strings_in
from inference.tokens import estimate_tokens
from memories.retrieval.pipeline import Hit
from nlp.passages import PASSAGE_BYTES
from routing import formatting, prompts
from routing.levels import parts
from routing.types import Context

_TOOL_TOKENS = 400
_OPENING = 200  # characters that stand for the text among the reply's sources


def _room(context: Context, prompt: Prompt) -> int:
    """The tokens that the rest of the prompt leaves for notes."""
    policy, text = context.policy, " ".join(strings_in(prompt.messages, ("content", "text")))
    taken = estimate_tokens(text) - sum(map(prompts.cost, prompt.recalled)) + _TOOL_TOKENS
    return min(policy.window - policy.answer_tokens - taken, policy.context_tokens)


async def read_in_parts(
    context: Context, chat: TurnContext, inputs: PromptInputs, prompt: Prompt, emit: Callable[[Event], None]
) -> PromptInputs | None:
    """The inputs with notes in place of a text that `prompt` had no room for. None if there is no such text."""
    found, message = inputs.plan.material, chat.request.message
    if not (found and found.digest and chat.endpoints):
        return None
    if all(hit in prompt.recalled or len(hit.excerpt) <= PASSAGE_BYTES for hit in found.hits):
        return None
    asked = await executors.run(parts.note_prompts, context, message, found.hits)
    emit(Event("workflow", {"step": "reading", "parts": len(asked)}))
    notes: list[str] = []
    remark, tokens = found.remark, parts.note_tokens(context, len(asked), _room(context, prompt))
    deadline = time.monotonic() + context.policy.workflow_seconds
    with context.stopwatch.stage("model"), disclosing(prompt.disclosure):
        for part in asked:  # one at a time, since a local server would let the others time out in its queue
            if notes and time.monotonic() > deadline:
                remark = f"Time ran out, so only the first {len(notes)} of {len(asked)} parts of it were read."
                break
            note = await client.acomplete(
                system=part.system, user=part.user, max_tokens=tokens, endpoints=chat.endpoints
            )
            notes.append(formatting.one_line(note.text))
    openings = [
        Hit(memory, memory.content[:_OPENING].strip()) for memory in dict.fromkeys(hit.memory for hit in found.hits)
    ]
    read = replace(found, hits=openings, notes=notes, remark=remark)
    return replace(inputs, plan=replace(inputs.plan, material=read))
