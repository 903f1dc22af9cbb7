"""Builds the model's prompt within the budget: the latest turns as messages, and memory in one system message."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.template.loader import render_to_string
from django.utils.text import Truncator

from chat.agents.definitions import Agent
from chat.agents.selection import AgentSetup
from chat.history import history_before
from chat.types import ChatRequest, Exchange, Message, TurnContext
from inference.llm.redaction import Disclosure, strings_in
from inference.tokens import estimate_tokens, truncate_middle
from kos.tools.types import ToolInfo
from kos.work.clock import at_time
from kos.work.context import KosContext
from memories.key_sentences import key_sentences
from memories.retrieval.pipeline import Hit
from memories.secrets import known_secrets
from nlp.secrets.detector import Secret
from nlp.terms import query_terms
from routing import formatting, prompts
from routing.context.types import Material
from routing.decision import RouteDecision
from routing.grammar.dialogue import tells_something
from routing.grammar.ticks import answers_a_preview
from routing.planner import Plan
from routing.policy import Policy
from routing.types import Context

_MAX_EARLIER_LENGTH = 300  # characters of one earlier message
_FORGETTING = re.compile(r"\b(?:forget|erase|delete)\b", re.IGNORECASE)
_OPENING = 5  # exchanges, in which people say who they are and what they want
_RECENT = 15  # exchanges before the hot ones
_FIXED_TOKENS = 550  # for the instructions, the work in hand and the tools that are always on offer
_LEAST_MEMORY_TOKENS = 400  # a client's long history is its own affair, and must not push memory out
_MAX_WORK_LENGTH, _MAX_THREADS, _MAX_ITEMS = 120, 5, 12


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    recalled: Sequence[Hit] = ()
    anchors: Sequence[Hit] = ()
    disclosure: Disclosure = field(default_factory=Disclosure)


@dataclass(frozen=True)
class PromptInputs:
    """The plan, and whatever else the prompt needs from the database."""

    plan: Plan
    overview: Sequence[str] = ()  # the whole conversation's key sentences, if the message is about it
    secrets: Sequence[Secret] = field(default=(), repr=False)  # those in the store, to be withheld


@dataclass(frozen=True)
class Role:
    """The answering agent's instructions and tools."""

    prompt: str = ""
    has_tools: bool = False
    missing: Sequence[ToolInfo] = ()
    may_have_tools: bool = False  # some are on offer, but the model may be unable to call them

    @classmethod
    def of(cls, agent: Agent, setup: AgentSetup) -> "Role":
        return cls(agent.prompt, bool(agent.tools or setup.team), setup.missing, bool(setup.tools_of(agent)))


_PLAIN = Role()


def load_inputs(chat: TurnContext, policy: Policy, decision: RouteDecision, plan: Plan) -> PromptInputs:
    overview = _overview(chat, policy) if decision.is_about_this_chat else ()
    calls_model = chat.endpoints and plan.material and not decision.calls
    secrets = known_secrets(chat.audience.profile) if calls_model else ()
    formatting.load_standing([*(hit.memory for hit in plan.hits), *(fact.memory for fact in chat.anchors)])
    return PromptInputs(plan, overview, secrets)


def _cost(exchange: Exchange) -> int:
    return estimate_tokens(exchange.asked) + estimate_tokens(exchange.answered)


def _shortened(exchange: Exchange, tokens: int) -> Exchange:
    if _cost(exchange) <= tokens:
        return exchange

    def cut(text: str, share: int) -> str:
        return truncate_middle(text, max(len(text) * share // max(estimate_tokens(text), 1) // 2, 1), gap=" […] ")

    asked = cut(exchange.asked, max(tokens // 2, tokens - estimate_tokens(exchange.answered)))
    return Exchange(asked, cut(exchange.answered, tokens - estimate_tokens(asked)))


def _hot_turns(history: Sequence[Exchange], policy: Policy) -> list[Exchange]:
    """The last few exchanges, shortened to fit. The last gets the most room, since "fix that" needs all of it."""
    fewest, most = policy.hot_turns
    hot: list[Exchange] = []
    left = policy.hot_tokens
    for exchange in reversed(history[-most:]):
        if len(hot) >= fewest and _cost(exchange) > left:
            break
        still_due = max(min(fewest, len(history)) - len(hot), 1)
        room = max(left // still_due, policy.hot_tokens // 10) if hot else policy.hot_tokens
        hot.append(_shortened(exchange, room))
        left -= _cost(hot[-1])
    return hot[::-1]


def _line(text: str) -> str:
    """On one line, so that a memory's text cannot pass for a part of the prompt."""
    return " ".join(text.split())


def _earlier_statements(chat: TurnContext, older: Sequence[Exchange], tokens: int) -> list[str]:
    """What the user said earlier in this conversation. Search finds the rest, once it is indexed."""
    recent = [n for n in reversed(range(len(older))[-_RECENT:]) if tells_something(older[n].asked[:2000])]
    wanted = recent
    if not chat.is_searchable:
        terms = set(query_terms(chat.request.message))
        shared = {n: len(terms.intersection(query_terms(each.asked[:2000]))) for n, each in enumerate(older)}
        matching = sorted((n for n in shared if shared[n]), key=lambda n: (shared[n], n), reverse=True)[:3]
        opening = [n for n, each in enumerate(older[:_OPENING]) if tells_something(each.asked[:2000])]
        wanted = [*matching, *opening, *recent]
    kept = {}
    for n in dict.fromkeys(wanted):
        line = truncate_middle(_line(older[n].asked), _MAX_EARLIER_LENGTH // 2, gap=" […] ")
        if estimate_tokens(line) <= tokens:
            kept[n] = line
            tokens -= estimate_tokens(line)
    return [kept[n] for n in sorted(kept)]


def _without_notice(exchange: Exchange) -> Exchange:
    """Drops a reply that is not indexed, such as one of Recollect's own notices."""
    is_notice = any(memory.role == "assistant" and not memory.indexed for memory in exchange.memories)
    return Exchange(exchange.asked) if is_notice else exchange


def _overview(chat: TurnContext, policy: Policy) -> list[str]:
    """The key sentences of the whole conversation."""
    history, turn = chat.history, chat.turn
    if turn and any(exchange.memories for exchange in history):
        history = history_before(turn, None)
    # An exchange that is only in the transcript is small talk, an order, or an echo of memory.
    spoken = [
        _without_notice(each) for each in history if not each.memories or any(m.indexed for m in each.memories)
    ] or history
    said = [(role, text) for each in spoken for role, text in (("user", each.asked), ("assistant", each.answered))]
    return [f"{role.capitalize()}: {_line(sentence)}" for role, sentence in key_sentences(said, policy.hot_tokens // 2)]


def _current_work(kos: KosContext) -> dict[str, Any]:
    def short(text: str) -> str:
        return Truncator(_line(text)).chars(_MAX_WORK_LENGTH)

    items = sorted(kos.plan, key=lambda item: item.done)
    work = {
        "focus": short(kos.focus),
        "threads": [short(f"{t.title}: {t.latest}" if t.latest else t.title) for t in kos.threads[:_MAX_THREADS]],
        "plan": [short(item.text) + at_time(item.time) + " (done)" * item.done for item in items[:_MAX_ITEMS]],
        "more": max(len(items) - _MAX_ITEMS, 0),
    }
    return work if any(work.values()) else {}


def _merged(messages: Sequence[Message]) -> list[Message]:
    """Some chat templates refuse two turns of one role in a row."""
    merged: list[Message] = []
    for message in messages:
        last = merged[-1] if merged else {}
        if last.get("role") != message["role"] or message["role"] == "tool" or last.get("tool_calls"):
            merged.append(message)
        elif isinstance(last["content"], list) or isinstance(message["content"], list):
            merged[-1] = message | {"content": [*_parts(last["content"]), *_parts(message["content"])]}
        else:
            merged[-1] = message | {"content": "\n\n".join(filter(None, [last["content"], message["content"]]))}
    return merged


def _parts(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}] if content else []


def _with_system(system: str, history: Sequence[Exchange], request: ChatRequest) -> list[Message]:
    turn = request.messages or ([{"role": "user", "content": request.message}] if request.message else [])
    # A "yes" whose reply was forgotten would be merged with the next message, and read as agreeing to that.
    kept = (each for each in history if each.answered or each.messages or not answers_a_preview(each.asked))
    said = [message for exchange in kept for message in exchange.as_messages()]
    return [*([{"role": "system", "content": system}] if system else []), *_merged([*said, *turn])]


def _is_only_talk(exchange: Exchange) -> bool:
    said = (exchange.asked, exchange.answered)
    return all(each["content"] in said and each["role"] != "tool" for each in exchange.messages)


def _disclosure(chat: TurnContext, secrets: Sequence[Secret]) -> Disclosure:
    """A program needs its history unredacted. A client's tools need that of the files and results that they work on."""
    request = chat.request
    history = request.history or () if request.manages_context else ()
    whole = (each for each in history if request.is_for_a_program or not _is_only_talk(each))
    resent = [message for each in whole for message in each.as_messages()]
    own = strings_in([message.get("content") for message in (*resent, *request.messages)])
    previous = chat.history[-1].asked if chat.history else ""
    return Disclosure(
        request.message, previous, secrets, request.system, frozenset({request.message, request.system, *own})
    )


def build(context: Context, chat: TurnContext, inputs: PromptInputs, role: Role = _PLAIN) -> Prompt:
    """Makes no query, so that it works when retrieval does not."""
    request, plan, overview = chat.request, inputs.plan, inputs.overview
    if not request.reads:
        return Prompt(_with_system(request.system, chat.history, request), disclosure=_disclosure(chat, inputs.secrets))
    policy = context.policy
    hot = list(chat.history) if request.manages_context else _hot_turns(chat.history, policy)
    older = chat.history[: len(chat.history) - len(hot)]
    anchored = prompts.short_profile(context, chat.anchors)
    warm = list(overview) or _earlier_statements(chat, older, policy.warm_tokens)
    summary = chat.summary if older and not overview else ""

    in_view = [*(text for each in hot for text in (each.asked, each.answered)), request.message]
    found = plan.material or Material()
    spoken = estimate_tokens(" ".join([*in_view, *warm, summary, request.system]))
    left = policy.window - policy.answer_tokens - _FIXED_TOKENS - spoken - sum(map(prompts.cost, anchored))
    # An earlier version of this very turn is left out.
    hits = [hit for hit in found.hits if not (chat.replaced and hit.memory.pk in chat.replaced.memory_ids)]
    unseen = [hit for hit in hits if hit.excerpt not in in_view]
    listed = prompts.within_budget(context, unseen, max(left, _LEAST_MEMORY_TOKENS))
    left_out = set(map(id, unseen)) - set(map(id, listed))
    recalled = [hit for hit in hits if id(hit) not in left_out]
    is_partial = found.is_partial or (plan.asks_for_memory and len(listed) < len(unseen))
    is_a_result = plan.answer is not None
    told = replace(found, hits=listed, findings=() if is_a_result else found.findings, is_partial=is_partial)
    repeated = {_line(hit.excerpt) for hit in (*listed, *anchored)}
    values = {
        "client": request.system,
        "scenario": request.scenario and f"prompts/scenarios/{request.scenario}.txt",
        "today": formatting.day(context, context.now),
        "role": role,
        "work": _current_work(chat.kos),
        "context": prompts.context_text(
            context, told, anchored, with_ids=plan.asks_for_memory or plan.route != "direct"
        ),
        "summary": _line(summary),
        "said": [line for line in warm if line not in repeated],
        "results": found.findings if is_a_result else (),
        "speaks_of_forgetting": plan.route != "forget"
        and not (role.has_tools or role.may_have_tools)
        and bool(_FORGETTING.search(request.message[:300])),
        "has_client_tools": bool(chat.client_tools),
        "asks_for_memory": plan.asks_for_memory,
        "cites": plan.asks_for_memory and bool(listed) and not request.is_for_a_program,
    }
    system = render_to_string("prompts/chat.txt", values).strip()
    return Prompt(_with_system(system, hot, request), recalled, anchored, _disclosure(chat, inputs.secrets))
