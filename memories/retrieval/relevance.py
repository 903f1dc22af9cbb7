"""The measures of a pool that several signals build on. Each is computed once, when first needed."""

from functools import reduce

import numpy as np
from django.utils.functional import cached_property

from core.db import Ids
from inference.runtime import Floats
from memories.retrieval.candidates import Pool, occurrences
from nlp.terms import query_terms
from nlp.traits import Trait

DAY = 86400
_TINY = 1e-9
_TRAITS = [*Trait]
_BITS = np.array(_TRAITS)[:, None]


class Relevance:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.question = pool.question
        self.subject = pool.matches.of(pool.question.terms)
        self.bm25, self.keyword_passage = pool.keyword_scores(self.subject)
        self.total_idf = float(self.subject.idf.sum()) + _TINY
        self._coverage: dict[tuple[int, ...], Floats] = {}

    @cached_property
    def keyword(self) -> Floats:
        """BM25 as a share of the best in the pool."""
        return self.bm25 / (self.bm25.max() + _TINY)

    @cached_property
    def cosine(self) -> Floats:
        """The median stands in for passages that are not embedded yet."""
        known = ~np.isnan(self.pool.cosine)
        if known.all():
            return self.pool.cosine
        middling = np.median(self.pool.cosine[known]) if known.any() else self.pool.vector.background_mean
        return np.where(known, self.pool.cosine, middling)

    @cached_property
    def closeness(self) -> Floats:
        """The cosine as a z-score against unrelated text."""
        return self.pool.vector.standardise(self.cosine)

    @cached_property
    def semantic(self) -> Floats:
        """Closeness below the best in the pool: 0 for the best, and no lower than -4."""
        return np.maximum(self.closeness - self.closeness.max(), -4)

    @cached_property
    def statement_closeness(self) -> Floats:
        """Of its nearest statement, which finds a fact among other sentences. Its passage's, if it has none."""
        own = self.pool.statement_cosine
        return np.where(np.isnan(own), self.closeness, self.pool.vector.standardise(own))

    @cached_property
    def tells(self) -> Floats:
        """Whether it has a statement."""
        return (~np.isnan(self.pool.statement_cosine)).astype(float)

    @cached_property
    def held(self) -> Floats:
        """Which of the question's terms each candidate holds: a row for each candidate, a column for each term."""
        rows, present = self.pool.rows_of(self.subject.memory)
        held = np.zeros((len(self.pool), len(self.subject.terms)))
        held[rows, self.subject.term[present]] = 1
        return held

    def coverage(self, *steps: int) -> Floats:
        """The share of the question's IDF that a candidate holds, together with the messages at these steps."""
        if steps not in self._coverage:
            held = reduce(np.maximum, (self.beside(self.held, step, 0) for step in steps), self.held)
            self._coverage[steps] = held @ self.subject.idf / self.total_idf
        return self._coverage[steps]

    def beside(self, values: Floats, step: int, missing: float) -> Floats:
        """The value of the message `step` places away. A note has no neighbours, and stands in for its own."""
        rows, lacking = self._neighbours[step]
        moved = values[rows]
        moved[lacking] = missing
        return moved

    @cached_property
    def _neighbours(self) -> dict[int, tuple[Ids, Ids]]:
        own = np.where(self.pool.conversation == 0, np.arange(len(self.pool)), -1)
        moves = {step: np.maximum(rows, own) for step, rows in self.pool.neighbours.items()}
        return {step: (rows, np.flatnonzero(rows < 0)) for step, rows in moves.items()}

    @cached_property
    def group(self) -> Ids:
        """Numbers the conversations from 0. Each note is a group of its own."""
        return np.unique(
            np.where(self.pool.conversation > 0, self.pool.conversation, -self.pool.ids), return_inverse=True
        )[1]

    def best_in_conversation(self, values: Floats, count: int = 1) -> Floats:
        """The mean of the `count` highest values in each candidate's conversation."""
        order = np.lexsort((-values, self.group))
        groups = self.group[order]
        is_best = np.arange(len(order)) - np.searchsorted(groups, groups) < count
        return (np.bincount(groups, values[order] * is_best) / np.bincount(groups, is_best))[self.group]

    def has(self, trait: Trait) -> Floats:
        return self._traits[trait]

    @cached_property
    def _traits(self) -> dict[Trait, Floats]:
        return dict(zip(_TRAITS, (self.pool.traits & _BITS > 0).astype(float), strict=True))

    @cached_property
    def is_assistant(self) -> Floats:
        return np.array([role == "assistant" for role in self.pool.roles], dtype=float)

    @cached_property
    def is_prompt(self) -> Floats:
        """Said by the user to an assistant, rather than by one named person to another."""
        said = zip(self.pool.roles, self.pool.speakers, strict=True)
        return np.array([role == "user" and not speaker for role, speaker in said], dtype=float)

    @cached_property
    def is_note(self) -> Floats:
        return (self.pool.conversation == 0).astype(float)

    @cached_property
    def is_talk(self) -> Floats:
        """Said by one named person to another."""
        return (
            np.array([bool(speaker) for speaker in self.pool.speakers]) * (1 - self.is_assistant) * (1 - self.is_note)
        )

    @cached_property
    def named_speakers(self) -> list[str]:
        """The speakers whom the question names, in the order that it does."""
        place = {term: index for index, term in enumerate(self.question.terms)}
        firsts = {
            speaker: min(places)
            for speaker in set(self.pool.speakers)
            if speaker and (places := [place[term] for term in query_terms(speaker) if term in place])
        }
        return sorted(firsts, key=lambda speaker: (firsts[speaker], speaker))

    def spoken_by(self, speakers: list[str]) -> Floats:
        return np.array([speaker in speakers for speaker in self.pool.speakers], dtype=float)

    @cached_property
    def days_from_period(self) -> Floats:
        """0 inside the period that the question names, negative before it, positive after. Infinite without one."""
        nearest = np.full(len(self.pool), np.inf)
        seconds = self.pool.seconds
        for start, end in occurrences(self.question.period) if self.question.period else []:
            days = (seconds - np.clip(seconds, start.timestamp(), end.timestamp() - 0.001)) / DAY
            nearest = np.where(np.abs(days) < np.abs(nearest), days, nearest)
        return nearest

    @cached_property
    def in_period(self) -> Floats:
        return (self.days_from_period == 0).astype(float)
