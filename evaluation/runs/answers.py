"""Scores served answers claim by claim.

Faithfulness is the share of an answer's claims that its context supports, as in RAGAS. Answer relevancy is the share of
those claims that bear on the question, and contextual relevancy that of the context's statements, as in DeepEval.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from django.core.exceptions import ValidationError

from evaluation import runner
from evaluation.datasets.types import Dataset
from evaluation.metrics import rounded
from evaluation.models import ScoredQuestion
from evaluation.progress import tracked
from evaluation.runner import Query
from evaluation.runs.judge import Judge, UnreadableVerdict
from evaluation.runs.reports import label_of
from evaluation.runs.results import Result, blank_rows, found_for
from inference.llm import configuration
from inference.llm.client import ModelFailure
from memories.retrieval.pipeline import Hit
from nlp.passages import sentences
from routing import prompts
from routing.policy import served_policy
from routing.types import NOTHING

JUDGED = ("faithfulness", "answer_relevancy", "contextual_relevancy")
_SEED = 0
_FAILURES_TO_STOP = 5  # questions in a row


def score_answers(dataset: Dataset, queries: Sequence[Query], judge: Judge | None, sample: int) -> Result:
    """The same set and size always draw the same questions, so that two runs can be compared."""
    answerable = [row for row in blank_rows(dataset) if row.evidence]
    random.Random(_SEED).shuffle(answerable)
    rows, policy = sorted(answerable[:sample], key=lambda row: row.number), served_policy()
    failures = 0
    for row in tracked(rows, f"{dataset.name}, answers", "questions"):
        query = queries[row.number]
        context = replace(query.context(policy), is_dry_run=False)
        given = _answer(row, runner.ask(query, context))
        if judge:
            failure = _judge(judge, row, [prompts.described(context, hit) for hit in given])
            failures = failures + 1 if failure else 0
            if failures == min(_FAILURES_TO_STOP, len(rows)):
                raise ValidationError(f"The judge {judge.model.name} gives no verdicts, because {failure}.")
    causes = Counter(cause for row in rows for cause in set(row.details.get("unjudged", {}).values()))
    warnings = [f"{number} of {len(rows)} answers went partly unjudged: {cause}." for cause, number in causes.items()]
    warnings += _drop_mostly_unjudged(rows)
    if degraded := sum(row.details["degraded"] for row in rows):
        warnings.append(f"{degraded} of {len(rows)} answers needed a language model, and had none that worked.")
    metrics: dict[str, float | None] = {name: None for name in JUDGED if not any(name in row.metrics for row in rows)}
    if judge:
        metrics["unjudged"] = sum("unjudged" in row.details for row in rows)
    settings = asdict(policy) | {"model": next((each.name for each in configuration.endpoints()), None)}
    return Result(rows, dataset.digest, len(rows), metrics, settings, warnings=[*dataset.warnings, *warnings])


def _drop_mostly_unjudged(rows: Sequence[ScoredQuestion]) -> list[str]:
    """The rest of such a score is a biased sample: an answer with no claims scores 0 without the judge."""
    warnings = []
    for name in JUDGED:
        unjudged = sum(name in row.details.get("unjudged", {}) for row in rows)
        if unjudged > sum(name in row.details.get("verdicts", {}) for row in rows):
            for row in rows:
                row.metrics = {key: value for key, value in row.metrics.items() if not key.startswith(name)}
            warnings.append(f"{label_of(name)} is not measured, because the judge gave no verdict on most answers.")
    return warnings


def _answer(row: ScoredQuestion, response: runner.Response) -> Sequence[Hit]:
    """Fills in the row, and returns what the model read or, with no model, what is quoted."""
    answer = response.answer
    is_written = answer.tokens_used > 0
    given = answer.considered if is_written else answer.sources
    row.level, row.found = answer.level, found_for(row, given, given)
    row.metrics = rounded({"ms": response.ms, "tokens": answer.tokens_used, "written": is_written})
    row.details |= {"answer": answer.text, "degraded": answer.degraded}
    return given


def _judge(judge: Judge, row: ScoredQuestion, memories: list[dict[str, str]]) -> ModelFailure | None:
    """Each score is judged separately. Returns the first failure to reach the judge."""
    failures = []

    def unjudged(error: Exception, *names: str) -> None:
        row.details.setdefault("unjudged", {}).update(dict.fromkeys(names, str(error)))
        if isinstance(error, ModelFailure):
            failures.append(error)

    def count(name: str, statements: list[str], **values: Any) -> None:
        if not statements:
            return
        try:
            verdicts = judge.verdicts(name, statements, question=row.text, **values)
        except (UnreadableVerdict, ModelFailure) as error:
            unjudged(error, name)
        else:
            row.metrics[name] = sum(verdicts) / len(verdicts)
            row.details.setdefault("verdicts", {})[name] = list(zip(statements, verdicts, strict=True))

    try:
        claims = [] if row.details["answer"] == NOTHING else judge.claims(row.text, row.details["answer"])
    except (UnreadableVerdict, ModelFailure) as error:
        unjudged(error, "faithfulness", "answer_relevancy")
    else:
        if not claims:  # it evades a question that has an answer, but says nothing false
            row.metrics["answer_relevancy"] = 0.0
        count("faithfulness", claims, memories=memories)
        count("answer_relevancy", claims)
    said = [f"({each['day']}, {each['who']}) {part}" for each in memories for part in sentences(each["text"])]
    count("contextual_relevancy", said)
    if row.metrics["written"] and "faithfulness" in row.metrics:  # a quote is faithful by nature
        row.metrics["faithfulness_when_written"] = row.metrics["faithfulness"]
    return next(iter(failures), None)
