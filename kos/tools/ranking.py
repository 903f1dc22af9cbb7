"""Ranks tools for a message by meaning, keywords and past requests, so that a model sees a few and not hundreds."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from accounts.models import User
from inference.runtime import Floats
from inference.tokens import truncate_middle
from kos.tools import registry, usage, vectors
from kos.tools.encoder import tool_encoder
from kos.tools.types import Caller, RankedTool, ToolInfo
from kos.tools.vectors import RequestVectors, ToolFeatures
from nlp.terms import query_terms

MIN_FIT_SCORE = 0.4  # below this score, a tool has little to do with the request
_COMPRESSED_ABOVE = 0.8
_K1, _B = 1.2, 0.75
# Chosen on the part of MetaTool that `evaluate_tools` leaves out.
_KEYWORD_WEIGHT, _NEAREST_WEIGHT = 0.2, 0.25
_DESCRIPTION_WEIGHT = 3  # a description counts as this many example requests
_MAX_STEPS = 6
_SURE, _MAX_WHEN_SURE = 0.8, 4
_TIE_BREAK = 0.05  # the boost for the session's focus and domain
_WHOLE_MESSAGE_BONUS = 0.2  # the whole message says more than one step about what a tool is for
_BREAK = re.compile(r"(?i)(?<=[.?!;])\s+|[\n。；，]|,\s+|\s+(?:and then|and also|and|then|after that)\s+")


def _bm25(text: str, tools: Sequence[ToolFeatures]) -> Floats:
    terms = set(query_terms(truncate_middle(text, vectors.REQUEST_EDGE)))
    shared = [terms & tool.terms.keys() for tool in tools]
    frequencies = Counter(term for own in shared for term in own)
    count = max(len(tools), 50)
    idf = {term: math.log(1 + (count - n + 0.5) / (n + 0.5)) / math.log(count) for term, n in frequencies.items()}
    average_length = max(sum(tool.length for tool in tools) / len(tools), 1)
    scores = np.zeros(len(tools))
    for row, (tool, own) in enumerate(zip(tools, shared, strict=True)):
        damping = _K1 * (1 - _B + _B * tool.length / average_length)
        scores[row] = sum(idf[term] * tool.terms[term] * (_K1 + 1) / (tool.terms[term] + damping) for term in own)
    return scores


def _similarity(requests: Floats, tools: Sequence[ToolFeatures], served: Sequence[Sequence[RequestVectors]]) -> Floats:
    """Mostly the cosine to the centroid of a tool's past requests, and partly to the nearest of them."""
    described = np.array([tool.vector for tool in tools])
    nearest, centres = described @ requests.T, _DESCRIPTION_WEIGHT * described
    for row, own in enumerate(served):
        for each in own:
            centres[row] += each.total
            nearest[row] = np.maximum(nearest[row], (each.rows @ requests.T).max(axis=0))
    return ((1 - _NEAREST_WEIGHT) * vectors.unit(centres) @ requests.T + _NEAREST_WEIGHT * nearest).T


def _scores(texts: Sequence[str], entries: Sequence[ToolInfo], user: User | None = None) -> Floats:
    """A row for each text and a column for each tool, from 0 to 1."""
    if not entries:
        return np.zeros((len(texts), 0))
    encoder = tool_encoder()
    tools, learned = vectors.of_tools(encoder, entries), usage.learned(user, encoder)
    served = [
        [each for each in (tool.examples, learned.get(entry.name)) if each]
        for entry, tool in zip(entries, tools, strict=True)
    ]
    requests = np.array([vectors.of_request(encoder, text, user.pk if user else None) for text in texts])
    similarity = _similarity(requests, tools, served)
    total = similarity + _KEYWORD_WEIGHT * np.tanh(np.array([_bm25(text, tools) for text in texts]) / 3)
    # High scores are compressed rather than clipped, which would tie the best matches.
    knee = _COMPRESSED_ABOVE
    return np.maximum(np.minimum(total, knee + (total - knee) * (1 - knee) / (1 + _KEYWORD_WEIGHT - knee)), 0)


def rank(message: str, entries: Sequence[ToolInfo], *, user: User | None = None, limit: int = 10) -> list[RankedTool]:
    """Best first."""
    row = _scores([message], entries, user)[0]
    return [
        RankedTool(entries[index], round(float(row[index]), 4)) for index in np.argsort(-row, kind="stable")[:limit]
    ]


def entries_from(openai_tools: Iterable[Mapping[str, Any]]) -> list[ToolInfo]:
    """A client's own tools, with or without the wrapper `function`. Tools without a name are skipped."""
    entries = []
    for tool in openai_tools:
        function = tool.get("function", tool)
        if isinstance(function, Mapping) and isinstance(name := function.get("name"), str) and name:
            description, parameters = function.get("description"), function.get("parameters")
            text = description if isinstance(description, str) else ""
            entries.append(ToolInfo(name, text, parameters if isinstance(parameters, Mapping) else {}, "client"))
    return entries


def split_steps(message: str) -> list[str]:
    """Splits a message into clauses. One or two words stay with the clause before: "salt and pepper"."""
    steps: list[str] = []
    for piece in filter(None, map(str.strip, _BREAK.split(truncate_middle(message, vectors.REQUEST_EDGE)))):
        is_fragment = piece.isascii() and len(piece.split()) < 3
        if steps and (is_fragment or len(steps) == _MAX_STEPS):
            steps[-1] += f" {piece}"
        else:
            steps.append(piece)
    return steps


def _steps_and_whole(message: str) -> list[str]:
    steps = split_steps(message)
    return [*steps, message] if len(steps) > 1 else [message]


def select_tools(
    caller: Caller,
    message: str,
    *,
    domain: str = "",
    focus: str = "",
    session_domain: str = "",
    most: int = 8,
    likely: Mapping[str, float] | None = None,
) -> list[ToolInfo]:
    """The best tools for each step of the message. `domain` filters; `focus` and `session_domain` only break ties.

    `likely` has the router's probabilities. A tool that the router is sure of comes first, whatever its domain, and the
    list is then shorter, because a small model takes seconds to read each tool.
    """
    ranked = _by_step(caller, message, domain, focus, session_domain)[:most]
    names = {name for name, probability in (likely or {}).items() if probability >= _SURE}
    sure = (
        [entry for entry in registry.for_context(caller, include_unhealthy=True) if entry.name in names]
        if names
        else []
    )
    return [*sure, *(entry for entry in ranked if entry.name not in names)][:_MAX_WHEN_SURE] if sure else ranked


def _by_step(caller: Caller, message: str, domain: str, focus: str, session_domain: str) -> list[ToolInfo]:
    """An unavailable tool is included only if it is the best for a step, so that the user can be told about it."""
    entries = registry.for_context(caller, domain=domain, include_unhealthy=True)
    if not entries:
        return []
    table = _scores(
        [focus, *_steps_and_whole(message)] if focus else _steps_and_whole(message), entries, caller.scope.user
    )
    if focus:
        table = table[1:] + _TIE_BREAK * table[0] / max(table[0].max(), MIN_FIT_SCORE)
    table = table + [_TIE_BREAK * (session_domain in entry.domains) for entry in entries]
    orders = np.argsort(-table, axis=1, kind="stable")
    firsts = [
        column
        for row, column in enumerate(orders[:, 0])
        if entries[column].available or table[row, column] >= MIN_FIT_SCORE
    ]
    others = [column for column in orders[:, 1:].T.ravel() if entries[column].available]
    return [entries[column] for column in dict.fromkeys([*firsts, *others])]


def served_by(message: str, entries: Sequence[ToolInfo]) -> list[tuple[str, str]]:
    """Each tool's name with the part of the message that it served."""
    steps = split_steps(message)
    if len(steps) < 2:
        return [(entry.name, message) for entry in entries]
    table = _scores([*steps, message], entries)
    table[-1] += _WHOLE_MESSAGE_BONUS
    return [(entry.name, [*steps, message][row]) for entry, row in zip(entries, table.argmax(axis=0), strict=True)]
