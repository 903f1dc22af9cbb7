"""What `bench_scale` measures, given a user for each size of store."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from benchmarks.speed import timing
from benchmarks.speed.client import Client
from benchmarks.speed.instance import Instance
from benchmarks.speed.workload import PROTOCOL, Workload
from evaluation.datasets.types import Dataset

_DEPTH = 5


def measure(
    instance: Instance, users: Mapping[int, Client], datasets: Sequence[Dataset], workload: Workload, count: int
) -> dict:
    largest = users[max(users)]
    calls = {name: own for name, own in workload.calls(count).items() if name.startswith("level 1")}
    askers = {"level 1: get": [(user, timing.gets(user, count)) for user in users.values()]}
    askers |= {name: [(user, own) for user in users.values()] for name, own in calls.items()}
    askers["search"] = [(user, workload.searches(count)) for user in users.values()]
    requests = {name: dict(zip(users, timing.interleaved(own), strict=True)) for name, own in askers.items()}
    per_second = dict(zip(users, timing.per_second(askers["search"]), strict=True))

    asked = _questions(datasets)
    asked = random.Random(0).sample(asked, min(3 * count, len(asked)))
    approximate = _found(largest, asked)
    instance.call("benchmarks.speed.large_store.drop_vector_indexes")
    exact = _found(largest, asked)
    shared = [len(set(ours) & set(theirs)) / len(theirs) for ours, theirs in zip(approximate, exact, strict=True)]
    recall = {"approximate": _recall(asked, approximate), "exact": _recall(asked, exact)}
    recall |= {"questions": len(asked), "same_hits": round(float(np.mean(shared)), 4)}
    return {"requests": requests, "searches_a_second": per_second, "recall": recall}


def _questions(datasets: Sequence[Dataset]) -> list[tuple[str, list[str]]]:
    """Each with the texts of its evidence."""
    asked = []
    for history in (history for dataset in datasets for history in dataset.histories):
        texts = {draft.external_id: draft.content for draft in history.drafts}
        asked += [(each.text, [texts[name] for name in each.evidence]) for each in history.questions if each.evidence]
    return asked


def _found(user: Client, asked: Sequence[tuple[str, list[str]]]) -> list[list[str]]:
    answers = (user.post(f"{PROTOCOL}/search", {"query": text, "limit": _DEPTH})["answer"] for text, _ in asked)
    return [[hit["content"] for hit in hits] for hits in answers]


def _recall(asked: Sequence[tuple[str, list[str]]], found: Sequence[list[str]]) -> float:
    """A memory is made of two messages, and counts for either."""
    shares = [
        np.mean([any(text in hit for hit in hits) for text in evidence])
        for (_, evidence), hits in zip(asked, found, strict=True)
    ]
    return round(float(np.mean(shares)), 4)


def table(report: dict[str, Any]) -> str:
    recall, per_second = report["recall"], report["searches_a_second"]
    rows = {f"p50 and p95 ms, of {report['total']:,}": [f"{size:,} memories" for size in per_second]}
    for name, sizes in report["requests"].items():
        rows[name] = [f"{times['p50_ms']:>9}{times['p95_ms']:>9}" for times in sizes.values()]
    rows["searches a second"] = [*map(str, per_second.values())]
    return "\n".join(
        [
            *(f"{name:<30}{''.join(f'{cell:>20}' for cell in cells)}" for name, cells in rows.items()),
            f"Recall@{_DEPTH} on {recall['questions']} questions: {recall['approximate']} with the vector index, "
            f"{recall['exact']} by exact scan. {recall['same_hits']:.1%} of the hits are the same.",
        ]
    )
