"""A labelled question and what was found for it, as a row that outlasts the staged set."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from evaluation.datasets.types import Dataset
from evaluation.models import ScoredQuestion
from memories.retrieval.pipeline import Hit

_KEPT = 500  # characters of each text


def _short(text: str) -> str:
    return text if len(text) <= _KEPT else f"{text[:_KEPT]}…"


def blank_rows(dataset: Dataset) -> list[ScoredQuestion]:
    """One for each question, in the order of the set."""
    rows: list[ScoredQuestion] = []
    namesakes = Counter(history.name for history in dataset.histories)
    for place, history in enumerate(dataset.histories, 1):
        name = history.name[:240] + (f" ({place})" if namesakes[history.name] > 1 else "")
        texts = {draft.external_id: draft.content for draft in history.drafts}
        for question in history.questions:
            row = ScoredQuestion(number=len(rows), history=name, category=question.category, text=question.text)
            row.evidence = [{"id": each, "text": _short(texts[each])} for each in sorted(question.evidence)]
            row.details = {"reference": question.answer} if question.answer else {}
            rows.append(row)
    return rows


def found_for(row: ScoredQuestion, hits: Sequence[Hit], given: Sequence[Hit]) -> list[dict[str, Any]]:
    """The hits, and then whatever else was given to the model with them."""
    evidence, was_given = {each["id"] for each in row.evidence}, {hit.memory.pk for hit in given}
    listed: dict[int, Hit] = {}
    for hit in (*hits, *given):
        listed.setdefault(hit.memory.pk, hit)
    return [
        {
            "id": hit.memory.external_id,
            "text": _short(hit.excerpt),
            "score": None if hit.score is None else round(hit.score, 4),
            "is_evidence": hit.memory.external_id in evidence,
            "is_given": pk in was_given,
        }
        for pk, hit in listed.items()
    ]
