"""The part of a policy that an operator may vary, in a replay or in an experiment's arm."""

from dataclasses import dataclass, replace

from django.core.exceptions import ValidationError

from inference.llm import client
from routing.policy import Policy

AS_SERVED = "as served"
STRATEGIES = {
    "default": "hybrid search",
    "keyword": "keyword search",
    "semantic": "semantic search",
    "classic": "classic hybrid search",
}
RERANKERS = {"none": "no reranker", "cross-encoder": "cross-encoder", "model": "the model reranks"}
GATES = {"router": "router gate", "triggers": "trigger gate", "cues": "cue gate", "model": "model gate"}
LEVELS = {"automatic": "automatic level", "3": "always level 3"}
CHOICES = {"strategy": STRATEGIES, "reranker": RERANKERS, "gate": GATES, "level": LEVELS}


@dataclass(frozen=True)
class Variant:
    """An empty field keeps the served policy's value."""

    strategy: str = ""
    reranker: str = ""
    gate: str = ""
    level: str = ""

    def __str__(self) -> str:
        said = [choices.get(value, value) for name, choices in CHOICES.items() if (value := getattr(self, name))]
        return ", ".join(said) or AS_SERVED

    @property
    def needs_model(self) -> bool:
        return "model" in (self.gate, self.reranker)

    def check(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in ("", *choices):
                raise ValidationError(f"The {name} must be one of {', '.join(choices)}.")
        if self.reranker == "cross-encoder" and self.strategy not in ("", "default"):
            raise ValidationError("The cross-encoder works only with hybrid search.")
        if self.needs_model and not client.is_configured():
            raise ValidationError("The model's gate and its reranking need a language model, and none is set up.")

    def applied_to(self, policy: Policy) -> Policy:
        plain = "default" if policy.strategy == "thorough" else policy.strategy
        if self.strategy not in ("", plain):
            plain = self.strategy
            policy = replace(policy, strategy=plain)
        if self.reranker:
            both = "thorough" if self.reranker == "cross-encoder" else plain
            policy = replace(policy, strategy=both, model_reranks=self.reranker == "model")
        if self.level:
            policy = replace(policy, auto_level=self.level == "automatic")
        return replace(policy, gate=self.gate or policy.gate)
