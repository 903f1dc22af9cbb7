from dataclasses import dataclass
from typing import Literal

Finding = Literal["supported", "rejected", "undecided"]


@dataclass(frozen=True)
class Verdict:
    """What the data says of a hypothesis."""

    claim: str
    verdict: Finding
    evidence: str
    url: str = ""  # of the figures behind it
