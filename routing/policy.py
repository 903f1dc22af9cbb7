from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """The choices that trade cost against quality."""

    strategy: str = "default"
    strategy_for_model: str = "thorough"  # beside a model call, the cross-encoder's time hardly shows
    confident: float = 0.7  # level 2 answers a question from this confidence up
    worth_quoting: float = 0.5  # below this chance that memory holds an answer, a quote would only mislead
    least_quoted: float = 0.2  # likewise, of the chance that these very memories hold it
    worth_a_model: float = 0.25  # lower, because a model can read the passages and still say no
    context_memories: int = 10
    context_tokens: int = 2400  # with the prompt and the answer, within Ollama's default of 4,096
    answer_tokens: int = 500
