"""Scores how likely each of a search's candidates is to be needed for the answer.

The ranker looks for the one message that answers a question. A prompt needs more: every item of a list, and what only
bears on a request. So two logistic models score the candidates again, one for messages that ask for memory and one for
the rest. `manage.py fit_context` fits them.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from inference.runtime import Floats
from memories.models import Statement
from memories.retrieval import statements
from memories.retrieval.pipeline import Ranking, Result
from memories.retrieval.question import Question
from memories.retrieval.relevance import DAY
from memories.retrieval.statements import Match
from nlp.terms import query_terms
from nlp.traits import Trait
from routing.context import maps
from routing.context.needs import Need, Needs
from routing.levels import recall
from routing.types import Context

WEIGHTS = Path(__file__).with_name("weights.json")
DEPTH = 10  # hits that the search loads; the other candidates are loaded only if they are chosen
_TASTE_LEAD = 2.0  # in standard deviations
_TITLE_TERMS = 6
_FRAGMENT = 8  # characters; "ta" and "fair" are close to every query
_BRIEF = 120  # characters; a longer message brings its own context, and matches much by chance


@dataclass(frozen=True)
class Candidates:
    result: Result
    ranking: Ranking
    needs: Needs
    statements: Mapping[int, Sequence[Match]]  # by memory
    answer: Floats  # the direction in which an answer is likely to lie

    @property
    def question(self) -> Question:
        return self.ranking.relevance.question

    @cached_property
    def best_statements(self) -> list[Match | None]:
        """For each row of the pool."""
        own = (self.statements.get(pk, ()) for pk in self.ranking.relevance.pool.ids.tolist())
        return [max(each, key=lambda match: match.closeness, default=None) for each in own]

    @cached_property
    def closeness(self) -> Floats:
        """Of each row's best statement, or of its passage if it has none."""
        rows = zip(self.best_statements, self.ranking.relevance.closeness, strict=True)
        return np.array([match.closeness if match else closeness for match, closeness in rows])

    @cached_property
    def columns(self) -> dict[str, Floats]:
        return features(self)

    @cached_property
    def likeness(self) -> Floats:
        """How much each row, or any statement of it, is the kind of thing that answers such a question."""
        pool = self.ranking.relevance.pool
        own = [max((each.likeness for each in self.statements.get(pk, ())), default=-1) for pk in pool.ids.tolist()]
        return 10 * np.maximum(own, pool.vectors(np.arange(len(pool))) @ self.answer)

    @property
    def names_something_told(self) -> bool:
        """As a request for a draft does, if it repeats the title that the user gave it earlier."""
        relevance = self.ranking.relevance
        return len(self.question.terms) >= _TITLE_TERMS and bool((relevance.coverage() * relevance.tells).max() >= 0.75)

    def names(self, match: Match | None) -> bool:
        """Whether the message names the person whom the statement is about."""
        return bool(match and match.subject and not set(self.question.terms).isdisjoint(query_terms(match.subject)))


def gather(context: Context, query: str, need: Need = Need.FACT) -> Candidates | None:
    result = recall.retrieve(context, query, DEPTH, is_wide=True, is_for_advice=need == Need.ADVICE)
    if (ranking := result.ranking) is None:
        return None
    key, pool = (query, context.scope.grants, need == Need.ADVICE), ranking.relevance.pool
    answer = maps.likely_answer(recall.embed(context, query))
    if key not in context.statements:
        with context.stopwatch.stage("statements"):
            context.statements[key] = statements.of_memories(context.scope, pool.vector, pool.ids, answer)
    found = context.statements[key]
    if need == Need.ADVICE:
        found = {pk: [*map(_favouring_tastes, own)] for pk, own in found.items()}
    return Candidates(result, ranking, recall.needs_of(context, query), found, answer)


def _favouring_tastes(match: Match) -> Match:
    """Of a message's sentences, a taste bears on a request sooner than a remark that is a little closer."""
    is_lasting = match.kind == Statement.Kind.PREFERENCE or match.topic == "health"
    return replace(match, closeness=match.closeness + _TASTE_LEAD * match.weight) if is_lasting else match


def _log_rank(values: Floats) -> Floats:
    return np.log1p(np.searchsorted(np.sort(-values), -values))


def features(candidates: Candidates) -> dict[str, Floats]:
    """A column for each feature, with a row for each candidate."""
    ranking, best, needs = candidates.ranking, candidates.best_statements, candidates.needs
    r = ranking.relevance

    kinds = np.array([each.kind if each else "" for each in best])
    told = [candidates.statements.get(pk, ()) for pk in r.pool.ids.tolist()]

    def is_of(kind: str) -> Floats:
        return (kinds == kind).astype(float)

    weight = np.array([each.weight if each else 0 for each in best])
    length = np.log(np.clip(r.pool.length, _FRAGMENT, _BRIEF) / _BRIEF)
    search_rank, days = _log_rank(ranking.ordering), np.maximum(r.pool.now.timestamp() - r.pool.seconds, 0) / DAY
    wants_amounts = max(needs.probabilities[Need.SUM], r.question.asks_quantity)
    tells = np.maximum(weight, r.is_note)
    own = np.clip(candidates.closeness, -1, 8)
    among_statements = np.where(tells > 0, own, -9)
    search = np.log(np.maximum(ranking.scores / max(ranking.scores.sum(), 1e-9), 1e-6))
    several = 1 - needs.share(Need.FACT)
    advice, preference = needs.probabilities[Need.ADVICE], is_of(Statement.Kind.PREFERENCE)
    columns = {
        "bias": 1,
        "search": search,
        "search_rank": search_rank,
        "search_for_several": search * several,
        "several": several,
        # The ranker is surer than it should be of what a user typed in haste.
        "search_for_prompt": search * r.is_prompt,
        "search_rank_for_prompt": search_rank * r.is_prompt,
        "prompt": r.is_prompt,
        "prompt_tells": np.array([max((each.weight for each in own), default=0) for own in told]) * r.is_prompt,
        "length": length,
        "prompt_length": length * r.is_prompt,
        "likeness": candidates.likeness,
        "outdated": np.array([bool(each and each.is_outdated) for each in best]) * (not r.question.asks_earlier),
        "age": np.log1p(days / 30) * r.is_prompt * (not r.question.asks_past),
        "amount": np.array([any(each.amount is not None for each in own) for own in told]) * wants_amounts,
        "in_period": r.in_period,
        "dialogue": r.is_talk,
        "assistant_asked_for": r.is_assistant * r.question.asks_assistant,
        "statement": own,
        "statement_if_it_tells": own * tells,
        "statement_rank": np.minimum(_log_rank(among_statements), 4.5),
        "passage": np.clip(r.closeness, -1, 7),
        "next_message": r.beside(np.clip(r.closeness, 0, 6), 1, 0) * (1 - r.is_assistant),
        "conversation": r.best_in_conversation(np.clip(r.closeness, 0, 6)),
        "coverage": r.coverage(),
        "keyword": r.keyword,
        "names_its_subject": np.array([candidates.names(each) for each in best], dtype=float),
        "tells": tells,
        "preference": preference,
        "preference_for_advice": preference * advice,
        "health_for_advice": np.array([any(each.topic == "health" for each in own) for own in told]) * advice,
        "attribute": is_of(Statement.Kind.ATTRIBUTE) + is_of(Statement.Kind.RELATION),
        "event_for_several": is_of(Statement.Kind.EVENT) * several,
        "assistant": r.is_assistant,
        "note": r.is_note,
        "only_asks": r.has(Trait.ASKS) * (weight == 0) * (1 - r.is_note),
        "advice": advice,
        "general": needs.probabilities[Need.GENERAL],
        "message_length": np.log(max(len(r.question.text), _BRIEF) / _BRIEF),
    }
    return {name: np.broadcast_to(values, len(r.pool)).astype(float) for name, values in columns.items()}


@cache
def served_weights() -> dict[str, dict[str, float]]:
    return json.loads(WEIGHTS.read_text())


def probabilities(candidates: Candidates, *, is_asked: bool) -> Floats:
    """For each row of the pool."""
    weights, columns = served_weights()["asked" if is_asked else "unasked"], candidates.columns
    return 0.5 + np.tanh(np.sum([weight * columns[name] for name, weight in weights.items()], axis=0) / 2) / 2
