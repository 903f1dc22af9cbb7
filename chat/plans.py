"""What passes between the handler's steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from chat.models import Status
from inference.metering import Meter
from kos.tools.types import Change
from memories.models import Offer
from memories.retrieval.pipeline import Hit
from routing.levels.material import Material
from routing.types import Answer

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


@dataclass
class Reply:
    """A turn's reply, so far."""

    plan: Plan
    pieces: list[str] = field(default_factory=list)
    status: str = Status.RUNNING
    notice: str = ""
    given: Sequence[Hit] = ()
    model: str = ""  # that wrote it
    meter: Meter = field(default_factory=Meter)  # of every model call that the turn makes
    finish_reason: str = "stop"
    refusal: str | None = None
    activity: Sequence[dict[str, Any]] = ()  # of its tools and agents
    changes: Sequence[Change] = ()
    images: Sequence[str] = ()
    waiting: Sequence[int] = ()  # tool calls, for the user's yes

    @property
    def text(self) -> str:
        return "".join(self.pieces)


def saying(route: str, level: int, text: str, explanation: str = "", **fields: Any) -> Answer:
    operation = route if route in ("remember", "forget", "clarify") else "chat"
    return Answer(operation, level, text, text, explanation, route=route, **fields)


def for_the_model(route: str, explanation: str, found: Material | None = None, *, is_asked: bool = False) -> Plan:
    return Plan(saying(route, 3, "", explanation), found or Material(), is_asked)


def choices_after(route: str, *, has_offer: bool) -> Sequence[str]:
    return CHOICES.get(route, CHOICES["forget"]) if has_offer or route == "clarify" else ()
