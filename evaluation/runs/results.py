"""A run's scored questions, and saving them with their summary."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from evaluation import metrics
from evaluation.datasets.types import Dataset, digest_of
from evaluation.models import Run, ScoredQuestion
from evaluation.statistics import Estimate
from inference.encoder import encoder_name
from memories.retrieval.pipeline import Hit
from memories.retrieval.ranker import bundled_ranker, served_ranker

_KEPT = 500  # characters of each text


@dataclass(frozen=True)
class Result:
    rows: list[ScoredQuestion]
    digest: str
    questions: int  # how many count towards the main figures
    metrics: Mapping[str, float | None] = field(default_factory=dict)  # in addition to the means of the rows
    policy: dict[str, Any] = field(default_factory=dict)
    confusions: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def _short(text: str) -> str:
    return text if len(text) <= _KEPT else f"{text[:_KEPT]}…"


def blank_rows(dataset: Dataset) -> list[ScoredQuestion]:
    """A row for each question, in the order of the set."""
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


def _summary(rows: Sequence[ScoredQuestion]) -> tuple[dict[str, float], dict[str, Estimate]]:
    estimates = metrics.summarize([row.metrics for row in rows], [row.history for row in rows])
    values = {name: each.value for name, each in estimates.items()}
    if times := [row.metrics["ms"] for row in rows if "ms" in row.metrics]:
        values["p50_ms"], values["p95_ms"] = np.percentile(times, [50, 95]).tolist()
    if levels := [row.level for row in rows if row.level]:
        values |= {f"level_{level}": levels.count(level) / len(levels) for level in (1, 2, 3)}
    return metrics.rounded(values), estimates


@transaction.atomic
def save_result(*, run: Run, result: Result, versions: dict[str, str]) -> None:
    """Does nothing if the run was cancelled or deleted meanwhile."""
    groups = defaultdict(list)
    for row in result.rows:
        row.run = run
        groups[row.category].append(row)
    categories = {name: {"questions": len(own), **_summary(own)[0]} for name, own in sorted(groups.items())}
    values, estimates = _summary(result.rows)
    intervals = {
        name: [round(each.low, 4), round(each.high, 4)]
        for name, each in estimates.items()
        if each.low is not None and each.high is not None and not re.fullmatch(r"precision@\d+_ceiling", name)
    }
    is_wanted = Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING).update(
        status=Run.Status.DONE,
        stage="",
        progress=1,
        finished_at=timezone.now(),
        encoder=versions["encoder"],
        versions=versions | {"set": result.digest[:12]},
        digest=result.digest,
        policy=result.policy,
        questions=result.questions,
        metrics={**values, **result.metrics},
        intervals=intervals,
        samples=Counter(name for row in result.rows for name in row.metrics),
        by_category=categories,
        categories={name: own["recall@5"] for name, own in categories.items() if "recall@5" in own},
        confusions=result.confusions,
        warnings=result.warnings,
    )
    if is_wanted:
        ScoredQuestion.objects.bulk_create(result.rows, batch_size=200)


def _package_version() -> str:
    try:
        return metadata.version("recollect")
    except metadata.PackageNotFoundError:  # a clone
        return tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]


def current_versions() -> dict[str, str]:
    """What a run's figures depend on, besides its set and its policy."""
    ranker = served_ranker()
    return {
        "recollect": _package_version(),
        "encoder": encoder_name(),
        "reranker": settings.RECOLLECT_RERANKER,
        "ranker": f"{'bundled' if ranker == bundled_ranker() else 'refitted'} {digest_of(asdict(ranker))[:12]}",
    }
