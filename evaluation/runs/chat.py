"""Runs that send each question through chat, and score what the turn had in hand.

That is the model's prompt, or the reply if no model was needed. Its text is scored, because a turn may be given one
sentence of a memory and not the one that matters.
"""

import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from django.core.exceptions import ValidationError

from accounts.models import User
from chat.dry_run import DryRun, dry_run
from chat.types import ChatRequest, text_of
from evaluation import matching
from evaluation.corpus_loader import StoredHistory
from evaluation.datasets.types import Dataset, LabelledQuestion, Piece, digest_of
from evaluation.metrics import rounded
from evaluation.models import ScoredQuestion
from evaluation.progress import tracked
from evaluation.runs.results import Result, blank_rows, found_for
from inference.llm import client, configuration
from inference.llm.errors import EmptyReply, ModelFailure
from inference.llm.redaction import disclosing
from inference.tokens import estimate_tokens, truncate_middle
from memories.retrieval.pipeline import Hit
from memories.retrieval.ranker import Ranker
from routing.policy import Policy, served_policy

_SEED = 0
_KEPT = 12_000  # characters of what a turn had in hand
_REPLY_TOKENS = 300


@dataclass(frozen=True)
class Outcome:
    """A question's turn, up to the point at which a model would write."""

    question: LabelledQuestion
    run: DryRun

    @property
    def is_alone(self) -> bool:
        """No model is needed."""
        return self.run.prompt is None

    @cached_property
    def in_hand(self) -> str:
        if self.is_alone:
            return self.run.plan.as_answer().text
        *earlier, last = map(text_of, self.run.messages)
        return "\n".join([*earlier, last.removesuffix(self.question.text)]).strip()  # a question is no evidence

    @property
    def given(self) -> Sequence[Hit]:
        """What is quoted, or what the model gets beside the profile."""
        return self.run.prompt.recalled if self.run.prompt else self.run.plan.hits

    @property
    def tokens(self) -> int:
        return estimate_tokens(" ".join(map(text_of, self.run.messages)))

    @property
    def tool_tokens(self) -> int:
        return estimate_tokens(json.dumps([tool.as_function() for tool in self.run.tools])) if self.run.tools else 0

    @cached_property
    def missing(self) -> list[Piece]:
        text = matching.Haystack(self.in_hand)
        absent = [piece for piece in self.question.pieces if not any(map(text.holds, piece.texts))]
        has_total = self.question.total is not None and text.holds_total(self.question.total)
        return [piece for piece in absent if not (has_total and piece.is_summed)]


def ask(
    store: StoredHistory,
    question: LabelledQuestion,
    policy: Policy | None = None,
    ranker: Ranker | None = None,
    *,
    assume_model: bool = True,
) -> Outcome:
    """One of the history's `chat_questions`, at the history's own time."""
    request = ChatRequest(store.scope.user, question.text, store.last_conversation if question.continues else None)
    return Outcome(question, dry_run(request, policy or served_policy(), ranker, assume_model, store.history.now))


def scores_of(outcome: Outcome) -> dict[str, float]:
    """A metric that does not apply to the question is absent."""
    question, is_alone = outcome.question, outcome.is_alone
    quoted = {hit.memory.external_id for hit in outcome.given} if is_alone else set()
    scores: dict[str, float] = {"tokens": outcome.tokens, "ms": outcome.run.milliseconds}
    if not is_alone:
        scores |= {"prompt_tokens": outcome.tokens, "prompt_tokens_with_tools": outcome.tokens + outcome.tool_tokens}
    if question.is_general:
        return scores | {"only_profile": not (is_alone or outcome.given), "misleading": bool(quoted)}
    if question.is_unanswerable:
        return scores | dict.fromkeys(("unanswerable_quoted", "misleading"), bool(quoted))
    is_complete = not outcome.missing
    if is_alone:
        scores["quoted_complete"] = is_complete
    return scores | {
        "complete": is_complete,
        "evidence_held": 1 - len(outcome.missing) / len(question.pieces),
        "quoted": is_alone,
        "misleading": not is_complete and not quoted.isdisjoint(question.outdated),
    }


def answer_scores(question: LabelledQuestion, reply: str, *, is_quote: bool = False) -> dict[str, float]:
    if question.is_unanswerable:
        return {"answer_correct": not is_quote and matching.declines(reply)}
    if question.total is not None:
        return {"answer_correct": matching.has_number(reply, question.total)}
    if not question.answer.strip():
        return {}
    return {
        "answer_correct": matching.gives_answer(reply, question.answer, question.text),
        "answer_words": matching.key_word_share(reply, question.answer, question.text),
    }


def score(
    dataset: Dataset,
    stores: Sequence[StoredHistory],
    rankers: Mapping[User, Ranker],
    sample: int | None,
    *,
    writes: bool,
) -> Result:
    """The same set and sample size always draw the same questions. With `writes`, the connected model replies."""
    asked = [(store, question) for store in stores for question in store.history.chat_questions]
    rows = blank_rows(
        Dataset(dataset.name, [replace(each, questions=each.chat_questions) for each in dataset.histories])
    )
    random.Random(_SEED).shuffle(rows)
    rows, policy = sorted(rows[:sample], key=lambda row: row.number), served_policy()
    for row in tracked(rows, f"{dataset.name}, chat", "questions"):
        store, question = asked[row.number]
        ranker = rankers[store.scope.user]
        outcome = forced = ask(store, question, policy, ranker, assume_model=not writes)
        if outcome.is_alone:
            forced = ask(store, question, replace(policy, auto_level=False), ranker, assume_model=not writes)
        scores = scores_of(outcome) | {"tokens_at_level_3": forced.tokens}
        if writes:
            row.details["answer"] = reply = _reply(outcome)
            scores |= answer_scores(question, reply, is_quote=outcome.is_alone and bool(outcome.given))
        row.metrics = rounded(scores)
        _describe(row, outcome)
    labels = [(each.text, each.pieces, sorted(each.outdated), each.total, each.continues) for _, each in asked]
    settings = asdict(policy) | (
        {"model": next((each.name for each in configuration.endpoints()), None)} if writes else {}
    )
    return Result(rows, digest_of([dataset.digest, labels]), len(rows), policy=settings, warnings=dataset.warnings)


def _reply(outcome: Outcome) -> str:
    """In one call and without tools, which run on connections that cannot see the staged set."""
    if (prompt := outcome.run.prompt) is None:
        return outcome.in_hand
    try:
        with disclosing(prompt.disclosure):
            *earlier, last = map(text_of, prompt.messages)
            return client.complete(system="\n".join(earlier), user=last, max_tokens=_REPLY_TOKENS).text
    except EmptyReply:
        return ""
    except ModelFailure as failure:
        raise ValidationError(f"The model wrote no answer, because {failure}.") from None


def _describe(row: ScoredQuestion, outcome: Outcome) -> None:
    plan = outcome.run.plan
    row.level, row.found = plan.level, found_for(row, outcome.given, outcome.given)
    row.details |= {
        "route": plan.route,
        "explanation": plan.explanation,
        "in_hand": truncate_middle(outcome.in_hand, _KEPT // 2, gap="\n[…]\n"),
        "missing": [{"id": piece.memory, "text": piece.texts[0][:500]} for piece in outcome.missing],
    }
