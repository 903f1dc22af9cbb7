from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.conf import settings
from django.utils.module_loading import import_string

from accounts.models import User
from inference.llm.configuration import Endpoint
from inference.llm.window import context_window


@dataclass(frozen=True)
class Policy:
    """The choices that trade cost against quality."""

    strategy: str = "default"
    confident: float = 0.75  # level 2 answers alone from this probability that its quote is the whole answer
    worth_quoting: float = 0.5  # the least probability that memory holds an answer, for a quote without a model
    least_quoted: float = 0.2  # and the least probability that the quoted memories hold it
    window: int = 4096  # tokens of the model's context
    most_context_tokens: int = 12_000  # however large the window is
    answer_tokens: int = 500
    gate: str = "router"  # what decides whether a chat turn searches: a name in routing.gates.GATES
    model_reranks: bool = False
    retrieval_seconds: float = 5  # after this, a chat turn goes on with only its last few exchanges
    hot_turns: tuple[int, int] = (3, 5)  # the fewest and most recent exchanges that the model gets as messages
    hot_tokens: int = 1500
    warm_tokens: int = 350  # for what the user said earlier in the conversation
    anchor_tokens: int = 700
    auto_level: bool = True  # otherwise level 3 answers all that levels 1 and 2 would
    most_tools: int = 8  # that a model is offered at once
    most_steps: int = 12  # model calls in one turn, over all its agents
    most_tool_calls: int = 24
    workflow_tokens: int = 60_000
    workflow_seconds: float = 300
    arm: int | None = None  # of the experiment that supplied it

    @property
    def context_tokens(self) -> int:
        """The most that memory may take. The rest of the window is for instructions, history and the answer."""
        return min(self.window * 3 // 5, self.most_context_tokens)

    def for_models(self, endpoints: Sequence[Endpoint]) -> "Policy":
        """One prompt goes to the fallback model too, so the smallest window counts."""
        return replace(self, window=min(map(context_window, endpoints), default=self.window))


def served_policy() -> Policy:
    return Policy(gate=settings.RECOLLECT_GATE, model_reranks=settings.RECOLLECT_RERANK == "model")


def policy_for(user: User, conversation_id: int | None = None) -> Policy:
    """The served policy, or that of the experiment's arm to which the user or the conversation is assigned."""
    served = served_policy()
    return (
        import_string(settings.POLICY_PROVIDER)(served, user, conversation_id) if settings.POLICY_PROVIDER else served
    )
