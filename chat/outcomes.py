"""What a turn comes to: which memories its reply drew on, or what is said when no model could write one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from accounts.access import Scope
from chat.events import Event, present_hits, refusal, refusal_for
from chat.plans import Plan, Reply, choices_after
from chat.prompt import Prompt
from chat.types import Ask
from inference.llm.client import ModelFailure, Rejected
from memories.ids import memory_id
from memories.retrieval.pipeline import Hit
from nlp.terms import query_terms
from routing import formatting
from routing.grammar.dialogue import is_small_talk, is_statement
from routing.levels import generate
from routing.levels.material import Material
from routing.types import Answer, Context

_CITATION = re.compile(r"\bmem_[0-9a-z]+\b")
_UNCITED = 3
_STILL_WORKS = "I can still remember what you tell me, and answer questions about it."


def _repeats(text: str, message: str, hits: Sequence[Hit]) -> list[Hit]:
    """Those from which the reply has a good part of what the message did not supply."""
    new, asked = set(query_terms(text)), set(query_terms(message))
    beyond = [(hit, set(query_terms(hit.excerpt)) - asked) for hit in hits]
    return [hit for hit, terms in beyond if terms and len(terms & new) >= min(len(terms) / 3, 4)]


def written(ask: Ask, plan: Plan, prompt: Prompt, text: str) -> Answer:
    """Small models cite nothing, so then the words decide, and failing those the rank."""
    by_id = {hit.memory.public_id: hit for hit in (*prompt.anchors, *prompt.recalled)}
    sources = [by_id[each] for each in dict.fromkeys(_CITATION.findall(text)) if each in by_id]
    if not sources and not generate.says_nothing(text):
        used = _repeats(text, ask.message, prompt.recalled) if plan.is_asked else []
        from_anchors = _repeats(text, ask.message, prompt.anchors)
        likely = [hit for hit in prompt.recalled if hit not in plan.long_shots]
        recalled = used or ([] if plan.is_asked and from_anchors else likely)
        sources = list({hit.memory.pk: hit for hit in (*recalled[:_UNCITED], *from_anchors)}.values())
    found = plan.material or Material()
    from_memory = (
        f" from {formatting.counted(len(prompt.recalled), 'memory')}" if plan.is_asked and prompt.recalled else ""
    )
    return replace(
        plan.answer,
        value=text,
        text=text,
        explanation=f"{plan.answer.explanation} A language model wrote it{from_memory}.".strip(),
        sources=sources,
        considered=prompt.recalled,
        confidence=found.confidence,
        ranking=found.ranking,
    )


def unwritten(context: Context, ask: Ask, plan: Plan, failure: ModelFailure, overview: Sequence[str] = ()) -> Answer:
    def fail() -> NoReturn:
        raise failure

    found = plan.material or Material()
    apology = f"No answer was written, because {failure}."
    sources: Sequence[Hit] = ()
    if overview:
        text = "\n".join([f"{apology} These are the main points so far:\n", *(f"- {line}" for line in overview)])
    elif plan.is_asked:
        quoted = generate.write(context, "chat", replace(found, hits=found.hits or found.quotable), fail)
        text, sources = quoted.text, quoted.sources
    elif is_small_talk(ask.message):
        text = f"I am listening, but cannot make conversation, because {failure}. {_STILL_WORKS}"
    elif ask.writes and is_statement(ask.message):
        text = f"I will remember that. I cannot say more, because {failure}."
    elif sources := found.quotable:
        text = f"{apology} This may be of use:\n\n{formatting.quotes(context, sources)}"
    else:
        text = f"{apology} {_STILL_WORKS}"
    explanation = f"{plan.answer.explanation} {apology}".strip()
    return replace(
        plan.answer,
        value=text,
        text=text,
        explanation=explanation,
        sources=sources,
        degraded=True,
        confidence=found.confidence if sources else 0.0,
        ranking=found.ranking,
    )


def failure_event(error: Exception, has_model: bool) -> Event:
    if isinstance(error, Rejected):
        detail = f" It said: {error.detail}" if error.detail else ""
        code = "model_not_found" if error.status == 404 else "model_refused"
        return refusal(404 if error.status == 404 else 400, f"No answer was written, because {error}.{detail}", code)
    if not isinstance(error, ModelFailure):
        return refusal_for(error)
    if has_model:
        return refusal(502, f"The answer could not be completed, because {error}.", "model_failed")
    return refusal(503, "This request needs a language model, and none is set up. Connect one in Settings.", "no_model")


def present_reply(reply: Reply, scope: Scope) -> dict[str, Any]:
    answer = reply.plan.answer
    return {
        "response": reply.text,
        "status": str(reply.status),
        "route": answer.route,
        "level_used": answer.level,
        "sources": [hit.memory.public_id for hit in answer.sources],
        "memories": present_hits(answer.sources, scope),
        "tokens_used": answer.tokens_used,
        "prompt_tokens": answer.tokens_used - reply.meter.completion_tokens,
        "tokens_estimated": reply.meter.is_estimate,
        "degraded": answer.degraded,
        "notice": reply.notice or None,
        "explanation": answer.explanation,
        "model": reply.model or None,
        "finish_reason": reply.finish_reason,
        "refusal": reply.refusal,
        "choices": list(choices_after(answer.route, has_offer=bool(reply.plan.offer or reply.waiting))),
        "domain": answer.domain or None,
        "activity": list(reply.activity),
        "changes": [vars(change) for change in reply.changes],
        "images": list(reply.images),
        "forgotten": [memory_id(pk) for pk in reply.plan.forgotten[:1000]],
    }
