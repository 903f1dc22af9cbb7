from dataclasses import dataclass, replace

from django.conf import settings
from django.utils.module_loading import import_string

from accounts.models import User


@dataclass(frozen=True)
class Policy:
    """The choices that trade cost against quality."""

    strategy: str = "default"
    strategy_for_model: str = "thorough"  # the cross-encoder's time is small next to a model call
    confident: float = 0.78  # level 2 answers a question from this confidence up
    worth_quoting: float = 0.5  # the least probability that memory holds an answer, for a quote without a model
    least_quoted: float = 0.2  # and the least probability that the quoted memories hold it
    worth_a_model: float = 0.25  # lower, because a model can read the passages and still say no
    context_memories: int = 10
    context_tokens: int = 2400  # with the prompt and the answer, within Ollama's default of 4,096
    window: int = 4096  # tokens of the model's context
    answer_tokens: int = 500
    worth_bringing_in: float = 0.12  # the least probability that a memory helps a message that asked for none
    answers_outright: float = 0.9  # from this confidence up, the best hit is added to such a message anyway
    gate: str = "router"  # what decides whether a chat turn searches: a name in routing.gates.GATES
    model_reranks: bool = False
    retrieval_seconds: float = 5  # after this, a chat turn goes on with only its last few exchanges
    hot_turns: tuple[int, int] = (3, 5)  # the fewest and most recent exchanges that the model gets as messages
    hot_tokens: int = 1500
    warm_tokens: int = 350  # for what the user said earlier in the conversation
    anchor_tokens: int = 700
    chat_memory_tokens: int = 1800  # for anchors, earlier statements and retrieved memories together
    auto_level: bool = True  # otherwise level 3 answers all that levels 1 and 2 would
    most_tools: int = 8  # that a model is offered at once
    most_steps: int = 12  # model calls in one turn, over all its agents
    most_tool_calls: int = 24
    workflow_tokens: int = 60_000
    workflow_seconds: float = 300
    arm: int | None = None  # of the experiment that supplied it

    def for_chat_with_a_model(self) -> "Policy":
        """The cross-encoder would treble the wait for the first token."""
        return replace(self, strategy_for_model=self.strategy)


def served_policy() -> Policy:
    return Policy(gate=settings.RECOLLECT_GATE, model_reranks=settings.RECOLLECT_RERANK == "model")


def policy_for(user: User, conversation_id: int | None = None) -> Policy:
    """The served policy, or that of the experiment's arm to which the user or the conversation is assigned."""
    served = served_policy()
    return (
        import_string(settings.POLICY_PROVIDER)(served, user, conversation_id) if settings.POLICY_PROVIDER else served
    )
