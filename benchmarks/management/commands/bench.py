import json
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from benchmarks.speed import chat, figures, imports, load, pages, search, tools
from benchmarks.speed.figures import Figures, Run
from benchmarks.speed.instance import Instance
from benchmarks.speed.workload import Workload, add_sets_argument
from evaluation.datasets import load_datasets

_PARTS = ("search", "pages", "load", "import")  # `load` starts from the vault that `pages` leaves
_SIZES = {"messages": 10_000, "requests": 200, "megabytes": 2.0}


class Command(BaseCommand):
    help = "Measure speed, fairness and memory through HTTP, on a scratch instance. Your own data is not touched."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_sets_argument(parser)
        parser.add_argument(
            "--only",
            action="append",
            choices=[*_PARTS, *(f"load:{name}" for name in load.SCENARIOS)],
            metavar="PART",
            help=f"{', '.join(_PARTS)}, or load:NAME ({', '.join(load.SCENARIOS)}); may be repeated",
        )
        parser.add_argument("--beside", type=Path, metavar="PATH", help="a checkout of another version, to compare")
        parser.add_argument("--size", type=float, default=1, help="scales every input, as in 0.1 (default: 1)")
        parser.add_argument("--messages", type=int, help="how many to store for `search` (default: 10000)")
        parser.add_argument("--requests", type=int, help="how many searches to time (default: 200)")
        parser.add_argument("--megabytes", type=float, help="the size of the upload for `import` (default: 2)")
        parser.add_argument("--cap", type=float, default=20, help="seconds to wait for a slow action (default: 20)")
        parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the logs here, and reuse seeded stores")
        parser.add_argument("--tools", action="store_true", help="measure tool calls, context and outages instead")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        for name in ("size", "cap", *_SIZES):
            if options[name] is not None and not 0 < options[name] < float("inf"):
                raise CommandError(f"--{name} must be above 0.")
        if options["tools"] and (options["beside"] or options["only"]):
            raise CommandError("--tools goes with neither --beside nor --only.")
        workload = Workload(load_datasets(options["paths"]))
        with ExitStack() as stack:
            model = stack.enter_context(chat.fake_model())
            folder = options["keep"] or stack.enter_context(tempfile.TemporaryDirectory(prefix="recollect-bench-"))
            instances = [Instance(Path(folder, "this").resolve(), model.variables)]
            if options["beside"]:
                instances += [Instance(Path(folder, "beside").resolve(), model.variables, options["beside"].resolve())]
            for instance in instances:
                stack.callback(instance.kill)
            run = Run(instances, model, workload, options["size"], options["cap"])
            messages, requests = (options[name] or run.scaled(int(_SIZES[name])) for name in ("messages", "requests"))
            if options["tools"]:
                measured = tools.measure(instances[0], workload, messages, requests)
                self.stdout.write(json.dumps({"tools": measured}) if options["json"] else tools.table(measured))
                return
            only = options["only"] or _PARTS
            scenarios = [name for name in load.SCENARIOS if "load" in only or f"load:{name}" in only]
            parts: dict[str, Callable[[], list[Figures]]] = {
                "search": lambda: search.measure(run, messages, requests),
                "pages": lambda: pages.measure(run),
                "load": lambda: load.measure(run, scenarios),
                "import": lambda: imports.measure(run, options["megabytes"] or _SIZES["megabytes"] * run.size),
            }
            report, failures = {}, []
            for name in (name for name in _PARTS if any(each.startswith(name) for each in only)):
                self.stderr.write(f"Measuring {name}...")
                started = time.monotonic()
                try:
                    report[name] = figures.rows(parts[name]())
                except CommandError as error:  # the other parts can still be measured
                    failures.append(f"{name}: {error}")
                    self.stderr.write(failures[-1])
                    continue
                finally:
                    for instance in instances:
                        instance.kill()
                table = figures.table(f"{name} ({time.monotonic() - started:.0f} s)", report[name])
                (self.stderr if options["json"] else self.stdout).write(f"{table}\n")
        if options["json"]:
            self.stdout.write(json.dumps(report))
        if failures:
            raise CommandError(f"Not measured: {' '.join(failures)}")
