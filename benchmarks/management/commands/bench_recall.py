import json
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from django.core.management.base import BaseCommand

from benchmarks.speed import timing
from benchmarks.speed.client import Client
from benchmarks.speed.instance import Instance, scratch_instance
from benchmarks.speed.workload import PROTOCOL, add_sets_argument
from evaluation.datasets import load_datasets
from evaluation.datasets.types import History
from memories.retrieval.strategies import STRATEGIES
from memories.services import Draft

_DEPTH = 5
_SINGLES = 200


class Command(BaseCommand):
    help = "Store labelled sets and search them through HTTP, as one would measure another product."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_sets_argument(parser)
        parser.add_argument("--strategy", action="append", choices=STRATEGIES, help="default: all")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        histories = [history for dataset in load_datasets(options["paths"]) for history in dataset.histories]
        with scratch_instance() as instance:
            client = instance.client()
            drafts = [draft for history in histories for draft in history.drafts]
            written = _rates(instance, "together", len(drafts), partial(_store, client, histories))
            strategies = {name: _ask(client, histories, name) for name in options["strategy"] or STRATEGIES}
            singles = drafts[:_SINGLES]
            written |= _rates(instance, "singly", len(singles), partial(_singly, client, singles))
        report = {"written_a_second": written, "strategies": strategies}
        self.stdout.write(json.dumps(report) if options["json"] else _table(report))


def _body(draft: Draft, *fields: str) -> dict[str, Any]:
    body = {name: getattr(draft, name) for name in ("content", "external_id", *fields)}
    return body | ({"timestamp": draft.timestamp.isoformat()} if draft.timestamp else {})


def _rates(instance: Instance, name: str, count: int, write: Callable[[], None]) -> dict[str, float]:
    """Until the last write is acknowledged, and until the work that they left in the background is done too."""
    started = time.perf_counter()
    write()
    seconds = time.perf_counter() - started
    return {name: round(count / seconds, 1), f"{name}_until_idle": round(count / (seconds + instance.settle()), 1)}


def _store(client: Client, histories: Sequence[History]) -> None:
    """Each history in a workspace of its own, a conversation to a request."""
    for number, history in enumerate(histories):
        where = {"workspace": f"history{number}"}
        if history.notes:
            client.post("/v1/memories", [_body(draft, "type") | where for draft in history.notes])
        for place, messages in enumerate(history.conversations):
            said = [_body(draft, "role", "speaker") for draft in messages]
            client.post("/v1/conversations", {"external_id": str(place), "messages": said, **where})


def _singly(client: Client, drafts: Sequence[Draft]) -> None:
    for draft in drafts:
        client.post("/v1/memories", {"content": draft.content, "workspace": "singly"})


def _ask(client: Client, histories: Sequence[History], strategy: str) -> dict[str, float]:
    recalls, milliseconds = [], []
    for number, history in enumerate(histories):
        for question in (each for each in history.questions if each.evidence):
            body = {"query": question.text, "workspace": f"history{number}", "strategy": strategy}
            started = time.perf_counter()
            hits = client.post(f"{PROTOCOL}/search", body)["answer"][:_DEPTH]
            milliseconds.append((time.perf_counter() - started) * 1000)
            recalls.append(len(question.evidence & {hit["external_id"] for hit in hits}) / len(question.evidence))
    return {"recall@5": round(float(np.mean(recalls)), 4), **timing.percentiles(milliseconds)}


def _table(report: dict[str, Any]) -> str:
    written, columns = report["written_a_second"], ("count", "recall@5", "p50_ms", "p95_ms")
    rows = [("", "questions", "recall@5", "p50 ms", "p95 ms")]
    rows += [(name, *(each[column] for column in columns)) for name, each in report["strategies"].items()]
    return "\n".join(
        [
            f"Wrote {written['together']} memories a second by the conversation, and {written['singly']} singly.",
            f"With their background work: {written['together_until_idle']} and {written['singly_until_idle']}.",
            *(f"{name:<10}{''.join(f'{cell:>10}' for cell in cells)}" for name, *cells in rows),
        ]
    )
