"""Whether a chat turn searches memory. A policy names one of these gates."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import pybreaker
from django.core.cache import cache
from django.template.loader import render_to_string

from core.cleaning import clean_text
from core.crypto import seal, unseal
from inference import metering
from inference.llm.client import ModelFailure
from inference.tokens import both_ends
from memories.deletion.tombstones import keyed_hash
from routing import prompts
from routing.levels import generate
from routing.router import Decision
from routing.types import Context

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
_EDGE = 1000


@dataclass(frozen=True)
class Question:
    message: str
    query: str  # the message, with its context if it is a follow-up
    decision: Decision
    may_be_cached: bool = True


@dataclass(frozen=True)
class Verdict:
    retrieve: bool
    query: str
    reason: str
    is_asked: bool = True  # otherwise only what is plainly relevant is brought in
    expanded: str = ""  # a second query, whose results are added


def _first(phrases: tuple[str, ...], message: str) -> str | None:
    found = re.search(rf"\b(?:{'|'.join(phrases)})\b", both_ends(message, _EDGE).replace("’", "'"), re.IGNORECASE)
    return found[0].lower() if found else None


def by_triggers(context: Context, question: Question) -> Verdict:
    """The baseline."""
    word = _first(TRIGGERS, question.message)
    return Verdict(bool(word), question.query, f"It has the trigger “{word}”." if word else "It has no trigger word.")


def by_cues(context: Context, question: Question) -> Verdict:
    """A second query has, in place of the cue, words that go with its kind."""
    for kind, (phrases, related) in CUES.items():
        if phrase := _first(phrases, question.message):
            expanded = re.sub(rf"(?i)\b{phrase}\b", " ", both_ends(question.query, _EDGE)) + f" {related}"
            return Verdict(True, question.query, f"It has the {kind} cue “{phrase}”.", expanded=expanded)
    verdict = by_triggers(context, question)
    return verdict if verdict.retrieve else replace(verdict, reason="It has no cue.")


class _NoDecision(Exception):
    pass


# Apart from the model's own breaker: one that chats well may still be unable to write this JSON.
breaker = pybreaker.CircuitBreaker(3, 60, throw_new_error_on_trip=False)


def _consult(context: Context, question: Question) -> Verdict:
    prompt = prompts.Prompt(render_to_string("prompts/gate_system.txt").strip(), both_ends(question.query, _EDGE))
    completion = generate.complete(context, prompt, 150)
    try:
        said, _ = json.JSONDecoder().raw_decode(completion.text, completion.text.index("{"))
        needs, kind, query = said["needs_retrieval"], said.get("search_type"), said.get("search_query") or ""
    except (ValueError, KeyError, RecursionError):
        raise _NoDecision from None
    if not (isinstance(needs, bool) and isinstance(query, str)):
        raise _NoDecision
    query = clean_text(query).strip()[:_EDGE] or question.query
    if kind == "temporal" and query != question.query:  # a rewrite tends to lose the date
        query = f"{query} {both_ends(question.message, _EDGE)}"
    kind = f" ({kind})" if needs and kind in _SEARCH_TYPES else ""
    reasoning = clean_text(str(said.get("reasoning") or ""))[:200]
    reason = f"The model decided {'to' if needs else 'not to'} search{kind}. {reasoning}".strip()
    return Verdict(needs, query, reason)


def by_model(context: Context, question: Question) -> Verdict:
    key = f"gate-verdict:{keyed_hash(context.scope.user.pk, question.query)}"
    # Sealed with the message itself, so a decision that outlives it, as in a Redis that was away, cannot be read.
    purpose = ascii((context.scope.user.pk, question.query))
    if known := unseal(cache.get(key, b""), purpose):
        return Verdict(**json.loads(known))
    try:
        with breaker.calling(), metering.measure(metering.Purpose.GATE):
            verdict = _consult(context, question)
    except (ModelFailure, _NoDecision, pybreaker.CircuitBreakerError):
        fallback = by_triggers(context, question)
        return replace(fallback, reason=f"The model gave no decision. {fallback.reason}")
    if question.may_be_cached:
        cache.set(key, seal(json.dumps(asdict(verdict)).encode(), purpose), _CACHE_SECONDS)
    return verdict


def by_router(context: Context, question: Question) -> Verdict:
    """Searches in any case. The route says whether memory was asked for, and the ranker what is good enough."""
    decision = question.decision
    return Verdict(True, question.query, decision.explanation, is_asked=decision.route != "direct")


def erase(_memory_ids: list[int]) -> None:
    """A cached decision holds a query in the model's words."""
    cache.clear()


GATES: dict[str, Callable[[Context, Question], Verdict]] = {
    "router": by_router,
    "triggers": by_triggers,
    "cues": by_cues,
    "model": by_model,
}
