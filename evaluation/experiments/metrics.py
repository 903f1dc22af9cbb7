"""What an experiment measures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    label: str
    format: str
    wanted: int  # 1 if more is better, -1 if less is, 0 if neither
    span: float = 1  # from its least to its greatest value; its smallest step, if it has no greatest
    unit: str = ""
    is_bounded: bool = True

    def show(self, value: float | None, sign: str = "") -> str:
        return "–" if value is None else f"{value:{sign}{self.format}}{self.unit}"


OUTCOMES = {
    "rating": Outcome("Rating", ".2f", 1, span=4),
    "thumbs": Outcome("Thumbs up", ".1%", 1),
    "conversation_success": Outcome("Conversation success", ".1%", 1),
    "precision@5": Outcome("Precision@5", ".3f", 1),
    "retrieval_rate": Outcome("Retrieval rate", ".1%", 0),
    "latency": Outcome("Latency", ",.0f", -1, unit=" ms", is_bounded=False),
    "tokens": Outcome("Tokens", ",.0f", -1, is_bounded=False),
    "errors": Outcome("Errors", ".1%", -1),
}
