"""Answers, counted for Prometheus."""

from prometheus_client import Counter

from routing.types import Answer

_answers = Counter("recollect_answers", "Answers of the protocol and of chat.", ["level", "degraded"])


def count(answer: Answer) -> None:
    _answers.labels(answer.level, "true" if answer.degraded else "false").inc()
