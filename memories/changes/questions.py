"""Decides which of two versions a question asks for. A memory may hold other facts than the one that changed."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from accounts.access import Scope
from core.db import fetch
from inference.encoder import QueryVector
from nlp.terms import query_terms

_MAX_CHARS = 4000  # of a question or a memory
_TERM = 2.0  # what a word of the question is worth, against nearness as a z-score
_MARGIN = 1.0  # by which the rest of a memory must fit better
_PRESENT = re.compile(r"\b(?:now|still|current(?:ly)?|latest|these days|any ?more|nowadays)\b", re.IGNORECASE)
_FIRST = re.compile(r"\b(?:original(?:ly)?|at first|initial(?:ly)?|to begin with)\b", re.IGNORECASE)
_BEFORE = re.compile(r"\b(?:before|prior to|until)\b(.*)", re.IGNORECASE)
_VALUES = re.compile(r"(?<=[\w,] )[A-Z]\w+"), re.compile(r"\w*\d\w*")  # names, and numbers

_TEXTS = f"""
    SELECT m.id, left(m.content, {_MAX_CHARS}), s.id, s.start, s."end", s.replaced_by_id IS NOT NULL OR EXISTS (
        SELECT FROM memories_change JOIN memories_statement older ON older.id = statement_id
        WHERE newer_id = m.id AND newer_start = s.start AND older.replaced_by_id = m.id OFFSET 0
    ), CASE WHEN s.encoder = %(encoder)s::text THEN -(s.vector <#> %(vector)s::halfvec) END
    FROM unnest(%(ids)s::bigint[]) AS wanted, LATERAL (SELECT * FROM memories_memory WHERE id = wanted OFFSET 0) AS m
    LEFT JOIN LATERAL (SELECT * FROM memories_statement WHERE memory_id = m.id OFFSET 0) AS s ON true
    WHERE m.workspace_id = ANY(%(scope)s::bigint[])
"""


@dataclass(frozen=True)
class Part:
    pk: int  # of the statement
    text: str
    is_changed: bool  # it is outdated, or outdates another
    nearness: float  # to the question, as a z-score


@dataclass(frozen=True)
class Text:
    content: str
    parts: list[Part]

    @property
    def changed(self) -> set[int]:
        return {part.pk for part in self.parts if part.is_changed}


def read(scope: Scope, question: QueryVector, memory_ids: Collection[int]) -> dict[int, Text]:
    wanted = {"ids": list(memory_ids), "scope": scope.workspace_ids}
    found: dict[int, Text] = {}
    rows = fetch(_TEXTS, wanted | {"vector": question.literal, "encoder": question.encoder})
    for memory_id, content, pk, start, end, is_changed, cosine in rows:
        text = found.setdefault(memory_id, Text(content, []))
        if pk:
            nearness = 0.0 if cosine is None else float(question.standardise(np.array(cosine)))
            text.parts.append(Part(pk, content[start:end], is_changed, nearness))
    return found


def _terms(text: str) -> set[str]:
    return set(query_terms(text[:_MAX_CHARS]))


def is_about_change(question: str, found: Text, changed: Collection[int], other: Text) -> bool:
    """Whether the question is about the `changed` statements of the memory found, rather than about the rest of it."""
    ours = [part for part in found.parts if part.pk in changed]
    rest, kept = found.content, [part for part in found.parts if part.pk not in changed]
    for part in ours:
        rest = rest.replace(part.text, " ")
    if not ours or not _terms(rest):
        return True
    asked, nearness = _terms(question), max(part.nearness for part in (*ours, *other.parts))
    about_it = nearness + _TERM * len(asked & _terms(" ".join([*(part.text for part in ours), other.content])))
    about_rest = max((part.nearness for part in kept), default=nearness) + _TERM * len(asked & _terms(rest))
    return about_it + _MARGIN >= about_rest


def names_the_older(question: str, asks_past: bool, older: Text, newer: Text) -> bool:
    """As "When did I move to Northby?" or just "Northby" do, where the newer has another name or number instead."""
    if not (asks_past or len(question.split()) <= 2) or asks_about_now(question):
        return False
    asked, old, new = _terms(question), _terms(older.content), _terms(newer.content)
    for value in _VALUES:
        ours, theirs = (_terms(" ".join(value.findall(text.content))) for text in (older, newer))
        if asked & (ours - new) and theirs - old:
            return True
    return False


def asks_about_now(question: str) -> bool:
    return bool(_PRESENT.search(question))


def wants_the_first(question: str) -> bool:
    return bool(_FIRST.search(question))


def named_as_later(question: str, versions: Sequence[str]) -> int | None:
    """For "Where did I live before Southby?", the index of the first version that names Southby."""
    after = _BEFORE.search(question)
    named = _terms(after[1]) if after else set()
    held = [len(named & _terms(text)) for text in versions[-20:]]
    return len(versions) - len(held) + held.index(max(held)) if max(held) > min(held) else None
