import json
import time
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from benchmarks.speed import chat, timing, tools
from benchmarks.speed.instance import Instance, scratch_instance
from benchmarks.speed.workload import Workload, add_sets_argument
from evaluation.datasets import load_datasets


class Command(BaseCommand):
    help = "Measure speed and memory through HTTP, on a scratch instance. Your own data is not touched."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_sets_argument(parser)
        parser.add_argument("--messages", type=int, default=10_000, help="how many to store (default: %(default)s)")
        parser.add_argument("--requests", type=int, default=300, help="how many of each kind (default: %(default)s)")
        parser.add_argument("--tools", action="store_true", help="measure only tool calls, context and outages")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        if min(options["messages"], options["requests"]) < 1:
            raise CommandError("--messages and --requests must be at least 1.")
        workload = Workload(load_datasets(options["paths"]))
        with chat.fake_model() as model, scratch_instance(**model.variables) as instance:
            ids: list[str] = []
            started = time.perf_counter()
            with tqdm(desc="Storing", total=options["messages"], unit=" messages", mininterval=2) as progress:
                for conversation in workload.conversations(options["messages"]):
                    ids += [message["id"] for message in instance.post("/v1/conversations", conversation)["messages"]]
                    progress.update(len(conversation["messages"]))
            report: dict[str, Any] = {
                "messages": len(ids),
                "start_seconds": round(instance.start_seconds, 1),
                "messages_written_a_second": round(len(ids) / (time.perf_counter() - started)),
            }
            if not options["tools"]:
                report |= _served(instance, model, workload, ids, options["requests"])
            report["tools"] = tools.measure(instance, workload, options["messages"], options["requests"])
        self.stdout.write(json.dumps(report) if options["json"] else _text(report))


def _served(
    instance: Instance, model: chat.FakeModel, workload: Workload, ids: list[str], count: int
) -> dict[str, Any]:
    calls = workload.calls(ids, count)
    requests = {name: timing.interleaved([(instance, own)])[0] for name, own in calls.items()}
    per_second = timing.per_second(instance, calls["search"])
    waits = chat.first_tokens(instance, model, workload.chat(count + timing.WARM_UP))
    requests["chat: first token"] = timing.percentiles(waits[timing.WARM_UP :] or waits)
    streams = chat.streams_at_once(instance, model)
    return {
        "requests": requests,
        "searches_a_second": per_second,
        "streams": streams,
        "megabytes": instance.megabytes(),
    }


def _text(report: dict[str, Any]) -> str:
    served = _table(report) if "requests" in report else f"Stored {report['messages']:,} messages."
    return f"{served}\n\n{tools.table(report['tools'])}"


def _table(report: dict[str, Any]) -> str:
    rows = [f"{name:<26}{t['count']:>9}{t['p50_ms']:>9}{t['p95_ms']:>9}" for name, t in report["requests"].items()]
    memory, streams = report["megabytes"], report["streams"]
    return "\n".join(
        [
            f"Started in {report['start_seconds']} s. "
            f"Stored {report['messages']:,} messages, {report['messages_written_a_second']} a second.",
            f"{'':<26}{'requests':>9}{'p50 ms':>9}{'p95 ms':>9}",
            *rows,
            f"{timing.CLIENTS} clients at once got {report['searches_a_second']} searches a second.",
            f"Of {streams['started']} streams started at once, {streams['completed']} completed, "
            f"{'all' if streams['all_open_together'] else 'not all'} open together. "
            f"The last had its first token after {streams['slowest_first_token_ms']:,} ms.",
            f"Memory: {memory['web_server']} MB in the web server, {memory['all_processes']} MB in all processes.",
        ]
    )
