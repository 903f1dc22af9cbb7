"""Chooses tools for a message, so that a model sees a handful and not hundreds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from inference.tokens import both_ends
from kos.tools import registry, scoring, vectors
from kos.tools.scoring import FITS, rank
from kos.tools.types import Caller, Entry

__all__ = ["FITS", "entries_from", "handful", "rank", "served_by", "steps_of"]

_MOST_STEPS = 6
_SURE, _FEW = 0.8, 4
_FAVOUR = 0.05  # enough to decide between near equals, and no more
_WHOLE = 0.2  # by how much a step must beat the whole message, which says more of what a tool is for
_BREAK = re.compile(r"(?i)(?<=[.?!;])\s+|[\n。；，]|,\s+|\s+(?:and then|and also|and|then|after that)\s+")


def entries_from(openai_tools: Iterable[Mapping[str, Any]]) -> list[Entry]:
    """A client's own tools, with or without the wrapper `function`. What has no name is left out."""
    entries = []
    for tool in openai_tools:
        function = tool.get("function", tool)
        if isinstance(function, Mapping) and isinstance(name := function.get("name"), str) and name:
            description, parameters = function.get("description"), function.get("parameters")
            text = description if isinstance(description, str) else ""
            entries.append(Entry(name, text, parameters if isinstance(parameters, Mapping) else {}, "client"))
    return entries


def steps_of(message: str) -> list[str]:
    """Its clauses. One or two words are no step, but the rest of a list: "salt and pepper"."""
    steps: list[str] = []
    for piece in filter(None, map(str.strip, _BREAK.split(both_ends(message, vectors.REQUEST_EDGE)))):
        is_fragment = piece.isascii() and len(piece.split()) < 3
        if steps and (is_fragment or len(steps) == _MOST_STEPS):
            steps[-1] += f" {piece}"
        else:
            steps.append(piece)
    return steps


def _readings(message: str) -> list[str]:
    steps = steps_of(message)
    return [*steps, message] if len(steps) > 1 else [message]


def handful(
    caller: Caller,
    message: str,
    *,
    domain: str = "",
    focus: str = "",
    session_domain: str = "",
    most: int = 8,
    likely: Mapping[str, float] | None = None,
) -> list[Entry]:
    """The best for each step of the message in turn. `domain` filters; `focus` and `session_domain` only favour.

    `likely` has the router's chances. A tool that it is sure of leads, whatever its domain, and then a few others
    will do: each costs a small model seconds to read.
    """
    ranked = _by_step(caller, message, domain, focus, session_domain)[:most]
    names = {name for name, chance in (likely or {}).items() if chance >= _SURE}
    sure = [entry for entry in registry.for_context(caller, with_ailing=True) if entry.name in names] if names else []
    return [*sure, *(entry for entry in ranked if entry.name not in names)][:_FEW] if sure else ranked


def _by_step(caller: Caller, message: str, domain: str, focus: str, session_domain: str) -> list[Entry]:
    """A tool that is not set up, or is down, is given only if it is the best for a step, so the user can be told."""
    entries = registry.for_context(caller, domain=domain, with_ailing=True)
    if not entries:
        return []
    table = scoring.scores([focus, *_readings(message)] if focus else _readings(message), entries, caller.scope.user)
    if focus:
        table = table[1:] + _FAVOUR * table[0] / max(table[0].max(), FITS)
    table = table + [_FAVOUR * (session_domain in entry.domains) for entry in entries]
    orders = np.argsort(-table, axis=1, kind="stable")
    firsts = [
        column for row, column in enumerate(orders[:, 0]) if entries[column].available or table[row, column] >= FITS
    ]
    others = [column for column in orders[:, 1:].T.ravel() if entries[column].available]
    return [entries[column] for column in dict.fromkeys([*firsts, *others])]


def served_by(message: str, entries: Sequence[Entry]) -> list[tuple[str, str]]:
    """Each tool's name with the part of the message that it served."""
    steps = steps_of(message)
    if len(steps) < 2:
        return [(entry.name, message) for entry in entries]
    table = scoring.scores([*steps, message], entries)
    table[-1] += _WHOLE
    return [(entry.name, [*steps, message][row]) for entry, row in zip(entries, table.argmax(axis=0), strict=True)]
