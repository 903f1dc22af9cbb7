"""What the context builder returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from kos.work.search import WorkHit
from memories.retrieval.pipeline import Hit, Ranking


@dataclass(frozen=True)
class Material:
    hits: Sequence[Hit] = ()  # for the model, best first
    quotable: Sequence[Hit] = ()  # good enough to show with no model to judge them
    confidence: float = 0.0
    ranking: Ranking | None = None
    findings: Sequence[str] = ()  # what SQL worked out, such as counts and totals
    is_partial: bool = False  # all on a subject was wanted, and it did not fit
    work: Sequence[WorkHit] = ()  # thread notes and plan items
    asks_for_memory: bool = False  # otherwise the hits only bear on the request
    digest: str = ""  # what to say with no model, where that is more than a list of `quotable`
    is_verbatim: bool = False  # the digest is the very text that was asked for, so no model need write
    notes: Sequence[str] = ()  # a model's, on each part of a text that was too long for one prompt
    remark: str = ""  # told to the user after a model's answer, such as that only a part was read


@dataclass(frozen=True)
class Items:
    """What a sum or a running list is made of."""

    hits: Sequence[Hit] = ()  # the items themselves, which must all be given
    others: Sequence[Hit] = ()  # what may belong too, likeliest first
    findings: Sequence[str] = ()
    is_partial: bool = False
