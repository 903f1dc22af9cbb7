"""Finds memories that are relevant to a message that asks for none.

The ranker is fitted to questions, and a request such as "write a poem for my dog" is none. So a small logistic model
scores its candidates again; `manage.py evaluate_chat --refit` fits it.
"""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
from django.db.models import F, Q

from inference.runtime import Floats
from inference.tokens import truncate_middle
from memories.models import Memory
from memories.retrieval import pipeline
from memories.retrieval.pipeline import Hit, Result
from memories.retrieval.relevance import Relevance
from nlp.english import STOP_WORDS
from nlp.terms import query_terms
from nlp.traits import Trait
from routing.context.types import Material
from routing.grammar.dialogue import tells_something
from routing.levels import recall
from routing.types import Context

WEIGHTS = Path(__file__).with_name("ambient.json")
_MAX_MEMORIES = 3
_END_CHARACTERS = 500
_BRIEF = 90  # characters
_MAX_QUESTION_LENGTH = 160  # characters; the ranker's confidence means little for a pasted text
_OWN = re.compile(r"\b(?:my|our)\s+(\w+)(?:[ -](\w+))?", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]+|^[A-Z][a-z]+(?='s | (?:is|has|was|wants|and)\b)")
_ABOUT_ONESELF = re.compile(r"\b(?:i|i'?m|i'?ve|me|my|we|us|our)\b", re.IGNORECASE)
_WANTS_A_CHOICE = re.compile(
    r"\b(?:should|recommend|suggest|ideas?|advice|tips|plan|pick|choose|best|good|write|draft|help)\b", re.IGNORECASE
)
_GENERAL = re.compile(
    r"\W*(?:who|when|why|what(?:'s| is| are| was| were| does)|how (?:is|are|does|many|far)|explain)\b", re.IGNORECASE
)


def _normalized(message: str) -> str:
    return truncate_middle(message, _END_CHARACTERS).replace("’", "'")


def _possessions(text: str) -> list[str]:
    return [
        first if second.lower() in STOP_WORDS else f"{first} {second}".strip() for first, second in _OWN.findall(text)
    ]


def search(context: Context, message: str) -> Result:
    return recall.retrieve(context, message, context.policy.context_memories)


def candidate_features(r: Relevance, message: str) -> dict[str, Floats]:
    """A column for each feature, with a row for each candidate."""
    text = _normalized(message)

    def holds(phrases: list[str]) -> Floats:
        terms = set(query_terms(" ".join(phrases)))
        return r.held[:, [term in terms for term in r.subject.terms]].max(axis=1, initial=0)

    is_personal = bool(_ABOUT_ONESELF.search(text))
    is_general = bool(_GENERAL.match(text)) and not is_personal
    is_statement = (r.is_assistant == 0) & (r.has(Trait.ASKS) == 0)
    tells_of_them = is_statement & (r.has(Trait.FIRST_PERSON) + r.is_note > 0)
    closeness = np.clip(r.closeness, 0, 6)
    brevity = min(_BRIEF / len(message), 1)  # a long message brings its own context, and has many names
    coverage, holds_a_name = r.coverage(), holds(_NAME.findall(text))
    columns = {
        "bias": 1,
        "closeness": closeness,
        "behind_the_closest_statement": np.clip(closeness - (closeness * is_statement).max(), -3, 0),
        "coverage": coverage,
        "holds_what_is_theirs": holds(_possessions(text)),
        "holds_a_name": holds_a_name * (not is_general) * brevity,
        "mentions_what_is_theirs": bool(_OWN.search(text)) * brevity,
        "share_held_of_a_name": coverage * holds_a_name,
        "message_length": np.log(max(len(message), 60) / 60),
        "is_personal": is_personal,
        "is_general": is_general,
        "wants_a_choice": bool(_WANTS_A_CHOICE.search(text)),
        "is_a_statement": is_statement,
        "tells_of_them": tells_of_them,
        "length": np.log(np.clip(r.pool.length, 10, 80) / 40),  # a few vague words are close to everything
        "is_specific": r.has(Trait.NAMES | Trait.NUMBERS | Trait.PREFERENCE),
        "is_a_reaction": r.has(Trait.REACTION),
    }
    return {name: np.broadcast_to(values, len(r.pool)).astype(float) for name, values in columns.items()}


@cache
def served_weights() -> dict[str, float]:
    return json.loads(WEIGHTS.read_text())


def _probabilities(r: Relevance, message: str, weights: dict[str, float]) -> Floats:
    return (
        0.5
        + np.tanh(
            np.sum([weights[name] * column for name, column in candidate_features(r, message).items()], axis=0) / 2
        )
        / 2
    )


def _without_superseded(hits: list[Hit]) -> list[Hit]:
    """Drops outdated replies, and messages that a later one in the same conversation has replaced."""
    outdated = [hit.memory for hit in hits if hit.memory.superseded_by_id and hit.memory.conversation_id]
    replaced = Memory.objects.filter(
        Q(role="assistant") | Q(superseded_by__conversation=F("conversation")), pk__in=[each.pk for each in outdated]
    )
    left_out = set(replaced.values_list("pk", flat=True))
    return [hit for hit in hits if hit.memory.pk not in left_out]


def relevant(context: Context, message: str) -> Material:
    policy, result = context.policy, search(context, message)
    if result.ranking is None:
        return Material()
    r = result.ranking.relevance
    likely = _probabilities(r, message, served_weights())
    # The route can be wrong, and a memory that answers the message outright is wanted whatever its wording.
    if result.confidence.overall >= policy.answers_outright and len(message) <= _MAX_QUESTION_LENGTH:
        likely[result.ranking.order[0]] = result.confidence.overall
    best = np.lexsort((-r.pool.seconds, -likely))[: 3 * _MAX_MEMORIES]
    rows = best[likely[best] >= policy.worth_bringing_in]
    loaded = pipeline.load_passages(context.scope, r, rows) if len(rows) else {}
    found = [Hit(memory, excerpt, float(likely[row])) for row, (memory, excerpt) in loaded.items()]
    # The closest thing to a request is often the same request, made before.
    statements = [
        hit for hit in _without_superseded(found) if hit.memory.role != "user" or tells_something(hit.excerpt)
    ]
    hits = [hit for hit in statements[:_MAX_MEMORIES] if (hit.score or 0) >= (statements[0].score or 0) / 3]
    quotable = [hit for hit in hits if (hit.score or 0) >= policy.worth_quoting]
    return Material(hits, quotable, float(likely.max()) if hits else 0.0, result.ranking)
