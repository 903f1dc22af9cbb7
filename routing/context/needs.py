"""What a message needs from memory. A classifier says so, fitted on the model-labelled lines in examples/."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from inference.classifier import Task, register
from inference.encoder import QueryVector

NEEDS = register(Task("needs", Path(__file__).with_name("examples"), Path(__file__).with_name("needs.npz")))


class Need(StrEnum):
    FACT = auto()  # one thing that was said
    LIST = auto()  # all of a kind
    SUM = auto()  # amounts added up, or compared with a goal
    TASKS = auto()  # what is left to do
    PERIOD = auto()  # all from some time
    PROFILE = auto()  # who the user is
    REASONING = auto()  # several memories, and thought
    ADVICE = auto()  # asks for no memory, but depends on the user's tastes or circumstances
    GENERAL = auto()  # nothing about the user matters
    TELLING = auto()  # asks for nothing


POSSIBLE = 0.25  # the probability from which a need is served, though another is likelier
UNASKED = frozenset({Need.ADVICE, Need.GENERAL, Need.TELLING})


@dataclass(frozen=True)
class Needs:
    probabilities: Mapping[Need, float]

    @property
    def asks_for_memory(self) -> float:
        return 1 - sum(self.probabilities[need] for need in UNASKED)

    def choose(self, *, is_asked: bool, is_broad: bool = False) -> Need:
        """The need that sets the budget. Leaving out a taste costs more than giving one, so advice is favoured."""
        if self.probabilities[Need.ADVICE] >= (1 - POSSIBLE if is_asked else POSSIBLE):
            return Need.ADVICE
        if is_asked and self.asks_for_memory < POSSIBLE:  # the shares of so little say nothing
            return Need.REASONING if is_broad else Need.FACT
        need = max((need for need in Need if (need in UNASKED) != is_asked), key=self.probabilities.__getitem__)
        return Need.REASONING if is_broad and need == Need.FACT else need

    def share(self, need: Need) -> float:
        """Its probability, given that the message asks for memory."""
        return self.probabilities[need] / max(self.asks_for_memory, 1e-9)


def read_needs(message: str, vector: QueryVector) -> Needs:
    found = NEEDS.classify(message, vector.encoder, vector.values)
    return Needs({Need(label): probability for label, probability in found.items()})
