from collections.abc import Sequence
from dataclasses import dataclass

from memories.models import Offer
from memories.retrieval.pipeline import Hit
from routing.answers import Answer
from routing.levels.material import Material

CHOICES = {"forget": ("Yes", "No"), "clarify": ("From my notes", "In general")}


@dataclass(frozen=True)
class Plan:
    """How a turn is to be answered."""

    answer: Answer  # the reply itself, unless there is material
    material: Material | None = None  # for the model to write from
    is_asked: bool = False  # the message asks for something from memory
    long_shots: Sequence[Hit] = ()  # also for the model, but a source only if it uses them
    offer: Offer | None = None
    forgotten: Sequence[int] = ()


def saying(route: str, level: int, text: str, explanation: str = "", **fields: object) -> Answer:
    return Answer(
        route if route in ("remember", "forget", "clarify") else "chat",
        level,
        text,
        text,
        explanation,
        route=route,
        **fields,
    )  # type: ignore[arg-type]


def choices_after(route: str, *, has_offer: bool) -> Sequence[str]:
    return CHOICES.get(route, ()) if has_offer or route != "forget" else ()
