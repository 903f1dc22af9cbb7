"""Answers and their tokens, counted for Prometheus."""

from prometheus_client import Counter

from routing.answers import Answer

_answers = Counter("recollect_answers", "Answers of the protocol and of chat.", ["level", "degraded"])
_tokens = Counter("recollect_model_tokens", "The language model's tokens in those answers.")


def count(answer: Answer) -> None:
    _answers.labels(answer.level, "true" if answer.degraded else "false").inc()
    if answer.tokens_used:
        _tokens.inc(answer.tokens_used)
