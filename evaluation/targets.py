"""What a good instance reaches. Runs, the admin and the dashboard all read this table."""

from dataclasses import dataclass

MIN_SAMPLE = 30  # questions, votes or requests


@dataclass(frozen=True)
class Target:
    label: str
    goal: float  # at least
    source: str  # the kind of run whose `metrics` hold it under the same key, or else `feedback` or `traces`
    format: str = ".2f"

    def is_met(self, value: float | None, sample: int) -> bool | None:
        """None if it was not measured, or on too small a sample to tell."""
        return None if value is None or sample < MIN_SAMPLE else value >= self.goal

    def show(self, value: float | None) -> str:
        return "not measured" if value is None else format(value, self.format)


TARGETS = {
    "precision@5": Target("Precision@5", 0.70, "retrieval"),
    "precision@5_of_ceiling": Target("Precision@5, as a share of its ceiling", 0.70, "retrieval"),
    "recall@5": Target("Recall@5", 0.80, "retrieval"),
    "mrr": Target("MRR", 0.50, "retrieval"),
    "ndcg@10": Target("NDCG@10", 0.60, "retrieval"),
    "faithfulness": Target("Faithfulness", 0.95, "answers"),
    "answer_relevancy": Target("Answer relevancy", 0.75, "answers"),
    "contextual_relevancy": Target("Contextual relevancy", 0.80, "answers"),
    "thumbs": Target("Thumbs up", 0.85, "feedback", ".0%"),
    "rating": Target("Rating", 4.0, "feedback", ".1f"),
    "conversation_success": Target("Conversation success", 0.80, "feedback", ".0%"),
    "tokens_saved": Target("Tokens saved", 0.40, "traces", ".0%"),
    "under_500_ms": Target("Requests under 500 ms", 0.50, "traces", ".0%"),
    "level_accuracy": Target("Right level", 0.90, "routing", ".0%"),
}
