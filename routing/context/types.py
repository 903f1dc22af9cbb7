"""What the context builder returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from memories.retrieval.pipeline import Hit, Ranking


@dataclass(frozen=True)
class Material:
    hits: Sequence[Hit] = ()  # for the model, best first
    quotable: Sequence[Hit] = ()  # good enough to show with no model to judge them
    confidence: float = 0.0
    ranking: Ranking | None = None
    findings: Sequence[str] = ()  # sentences from level 1, such as counts
    is_partial: bool = False  # all on a subject was wanted, and it did not fit
