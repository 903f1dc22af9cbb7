"""Whether a chat turn searches memory. A policy names one of these gates."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from django.core.cache import cache
from django.template.loader import render_to_string

from core.breakers import Breaker, BreakerOpen
from core.cleaning import clean_text
from core.crypto import decrypt, encrypt
from core.redis.invalidation import Users
from inference import metering
from inference.llm.client import ModelFailure
from inference.tokens import truncate_middle
from routing import prompts
from routing.decision import RouteDecision
from routing.levels import generate
from routing.types import Context, RouteRequest

TRIGGERS = (
    "remember",
    "recall",
    "earlier",
    "before",
    "previous",
    "last time",
    "mentioned",
    "discussed",
    "told",
    "said",
)
# For each kind of cue: its phrases, and words that memories of that kind tend to hold.
CUES = {
    "temporal": (
        (
            *("yesterday", "last night", "last week", "last month", "last year", "ago", "the other day"),
            *("recently", "previously", "back when", "when did"),
        ),
        "went happened",
    ),
    "episodic": (
        (
            *("that time", "we talked", "we spoke", "we decided", "we agreed", "our conversation", "you suggested"),
            *("you recommended", "did i", "did we", "what happened"),
        ),
        "decided chose agreed suggested plan",
    ),
    "meta-memory": (
        (
            *("remind me", "do you know", "i forgot", "my notes", "about me", "what's my", "what is my", "what was"),
            *("have i", "again"),
        ),
        "I am, I have, I like",
    ),
}
_SEARCH_TYPES = ("semantic", "temporal", "episodic", "none")
_CACHE_SECONDS = 600
_MAX_CACHED = 100  # decisions for each user
_END_CHARACTERS = 1000  # read from each end of a long message


@dataclass(frozen=True)
class Verdict:
    retrieve: bool
    query: str
    reason: str
    asks_for_memory: bool = True  # otherwise only clearly relevant memories are added
    expanded: str = ""  # a second query, whose results are added


def _first_phrase(phrases: tuple[str, ...], message: str) -> str | None:
    found = re.search(
        rf"\b(?:{'|'.join(phrases)})\b", truncate_middle(message, _END_CHARACTERS).replace("’", "'"), re.IGNORECASE
    )
    return found[0].lower() if found else None


def by_triggers(context: Context, request: RouteRequest, decision: RouteDecision) -> Verdict:
    """The baseline."""
    word = _first_phrase(TRIGGERS, request.message)
    return Verdict(bool(word), decision.query, f"It has the trigger “{word}”." if word else "It has no trigger word.")


def by_cues(context: Context, request: RouteRequest, decision: RouteDecision) -> Verdict:
    """Adds a second query, in which words typical of the cue's kind replace the cue."""
    for kind, (phrases, related) in CUES.items():
        if phrase := _first_phrase(phrases, request.message):
            expanded = (
                re.sub(rf"(?i)\b{phrase}\b", " ", truncate_middle(decision.query, _END_CHARACTERS)) + f" {related}"
            )
            return Verdict(True, decision.query, f"It has the {kind} cue “{phrase}”.", expanded=expanded)
    verdict = by_triggers(context, request, decision)
    return verdict if verdict.retrieve else replace(verdict, reason="It has no cue.")


class _NoDecision(Exception):
    pass


# Separate from the model's own breaker: a model that chats well may still be unable to write this JSON.
breaker = Breaker(seconds_open=60)


def _ask_model(context: Context, request: RouteRequest, decision: RouteDecision) -> Verdict:
    prompt = prompts.Prompt(
        render_to_string("prompts/gate_system.txt").strip(), truncate_middle(decision.query, _END_CHARACTERS)
    )
    completion = generate.complete(context, prompt, 150)
    try:
        reply, _ = json.JSONDecoder().raw_decode(completion.text, completion.text.index("{"))
        needs, kind, query = reply["needs_retrieval"], reply.get("search_type"), reply.get("search_query") or ""
    except (ValueError, KeyError, RecursionError):
        raise _NoDecision from None
    if not (isinstance(needs, bool) and isinstance(query, str)):
        raise _NoDecision
    query = clean_text(query).strip()[:_END_CHARACTERS] or decision.query
    if kind == "temporal" and query != decision.query:  # a rewrite tends to lose the date
        query = f"{query} {truncate_middle(request.message, _END_CHARACTERS)}"
    kind = f" ({kind})" if needs and kind in _SEARCH_TYPES else ""
    reasoning = clean_text(str(reply.get("reasoning") or ""))[:200]
    reason = f"The model decided {'to' if needs else 'not to'} search{kind}. {reasoning}".strip()
    return Verdict(needs, query, reason)


def _cache_key(user_id: int) -> str:
    return f"gate-verdicts:{user_id}"


def _cached(user_id: int) -> list[tuple[float, bytes]]:
    """Each with its time, oldest first. A user's decisions share one entry, so that forgetting can find them."""
    return [each for each in cache.get(_cache_key(user_id), []) if each[0] > time.time() - _CACHE_SECONDS]


def by_model(context: Context, request: RouteRequest, decision: RouteDecision) -> Verdict:
    user_id = context.scope.user.pk
    # Encrypted with the message as a key, so an entry that survives its deletion (in an offline Redis) is unreadable.
    purpose = ascii((user_id, decision.query))
    for _, sealed in _cached(user_id):
        if known := decrypt(sealed, purpose):
            return Verdict(**json.loads(known))
    try:
        with breaker.guard(), metering.measure(metering.Purpose.GATE):
            verdict = _ask_model(context, request, decision)
    except (ModelFailure, _NoDecision, BreakerOpen):
        fallback = by_triggers(context, request, decision)
        return replace(fallback, reason=f"The model gave no decision. {fallback.reason}")
    if not request.is_private:
        newest = (time.time(), encrypt(json.dumps(asdict(verdict)).encode(), purpose))
        cache.set(_cache_key(user_id), [*_cached(user_id), newest][-_MAX_CACHED:], _CACHE_SECONDS)
    return verdict


def by_router(context: Context, request: RouteRequest, decision: RouteDecision) -> Verdict:
    """Searches in any case. The route says whether memory was asked for, and the ranker what is good enough."""
    return Verdict(True, decision.query, decision.explanation, asks_for_memory=decision.route not in ("direct", "tool"))


def drop_cached(user_ids: Users) -> None:
    """A cached decision holds a query in the model's words. With Redis all processes share them, so none is missed."""
    cache.delete_many(map(_cache_key, user_ids or ()))


GATES: dict[str, Callable[[Context, RouteRequest, RouteDecision], Verdict]] = {
    "router": by_router,
    "triggers": by_triggers,
    "cues": by_cues,
    "model": by_model,
}


def decide(context: Context, request: RouteRequest, decision: RouteDecision) -> Verdict:
    if request.memory_only:
        return Verdict(True, decision.query, decision.explanation if decision.route == "synthesize" else "")
    return GATES[context.policy.gate](context, request, decision)
