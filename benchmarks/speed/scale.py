"""What `bench_scale` measures, given a user for each size of store."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from benchmarks.speed import timing
from benchmarks.speed.instance import Instance
from benchmarks.speed.workload import PROTOCOL, Workload
from evaluation.datasets.types import Dataset

_DEPTH = 5


def measure(users: Mapping[int, Instance], datasets: Sequence[Dataset], workload: Workload, count: int) -> dict:
    largest = users[max(users)]
    ids = {size: _some_ids(user) for size, user in users.items()}
    calls = workload.calls(ids[max(users)], count)
    requests = {}
    for name in (name for name in calls if name.startswith("level 1") or name == "search"):
        own = {size: workload.calls(ids[size], count)[name] if "get" in name else calls[name] for size in users}
        # In turns, so that a slow spell of the machine falls on both.
        times = timing.interleaved([(users[size], own[size]) for size in users])
        requests[name] = dict(zip(users, times, strict=True))
    per_second = {size: timing.per_second(user, calls["search"]) for size, user in users.items()}

    asked = _questions(datasets)
    asked = random.Random(0).sample(asked, min(3 * count, len(asked)))
    approximate = _found(largest, asked)
    largest.call("benchmarks.speed.large_store.drop_vector_indexes")
    exact = _found(largest, asked)
    shared = [len(set(ours) & set(theirs)) / len(theirs) for ours, theirs in zip(approximate, exact, strict=True)]
    recall = {"approximate": _recall(asked, approximate), "exact": _recall(asked, exact)}
    recall |= {"questions": len(asked), "same_hits": round(float(np.mean(shared)), 4)}
    return {"requests": requests, "searches_a_second": per_second, "recall": recall}


def _some_ids(user: Instance) -> list[str]:
    return user.post(f"{PROTOCOL}/search", {"query": "today", "limit": 100})["sources"]


def _questions(datasets: Sequence[Dataset]) -> list[tuple[str, list[str]]]:
    """Each with the texts of its evidence."""
    asked = []
    for history in (history for dataset in datasets for history in dataset.histories):
        texts = {draft.external_id: draft.content for draft in history.drafts}
        asked += [(each.text, [texts[name] for name in each.evidence]) for each in history.questions if each.evidence]
    return asked


def _found(user: Instance, asked: Sequence[tuple[str, list[str]]]) -> list[list[str]]:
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
