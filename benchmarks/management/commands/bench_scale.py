import json
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from benchmarks.speed import scale
from benchmarks.speed.client import Client
from benchmarks.speed.instance import scratch_instance
from benchmarks.speed.workload import Workload, add_sets_argument
from evaluation.datasets import load_datasets, located

_MIN_MEMORIES = 200  # memories, so that a tenth of them is a conversation


class Command(BaseCommand):
    help = "Time a large store beside one a tenth its size, among many others, on a scratch instance."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_sets_argument(parser)
        parser.add_argument("--memories", type=int, default=100_000, help="of the largest user (default: %(default)s)")
        parser.add_argument("--total", type=int, default=1_000_000, help="of all users (default: %(default)s)")
        parser.add_argument("--requests", type=int, default=300, help="how many of each kind (default: %(default)s)")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["memories"] < _MIN_MEMORIES or options["requests"] < 1:
            raise CommandError(f"--memories must be at least {_MIN_MEMORIES}, and --requests at least 1.")
        datasets, sizes = load_datasets(options["paths"]), [options["memories"] // 10, options["memories"]]
        paths, total = [str(located(path).resolve()) for path in options["paths"]], max(options["total"], sum(sizes))
        with scratch_instance() as instance:
            self.stderr.write(f"Storing {total:,} memories. A million take a quarter of an hour and 7 GB.")
            keys = instance.call("benchmarks.speed.large_store.fill", paths, sizes, total)
            users = {size: Client(instance.port, key) for size, key in zip(sizes, keys, strict=True)}
            report = {
                "total": total,
                **scale.measure(instance, users, datasets, Workload(datasets), options["requests"]),
            }
        self.stdout.write(json.dumps(report) if options["json"] else scale.table(report))
