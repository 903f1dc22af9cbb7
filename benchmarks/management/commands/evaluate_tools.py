import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from benchmarks import tool_choice
from benchmarks.tool_sets import read_tool_set
from evaluation.datasets import located
from evaluation.runs import reports


class Command(BaseCommand):
    help = "Score the ranking of tools on MetaTool or BFCL, and record the runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "paths", nargs="+", type=Path, metavar="PATH", help="a folder; docs/evaluation.md lists its files"
        )
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        tool_sets = [read_tool_set(located(path)) for path in options["paths"]]
        runs = [run for each in tool_sets for run in tool_choice.score(each)]
        if options["json"]:
            self.stdout.write(json.dumps(reports.as_json(runs)))
            return
        for run in runs:
            settings = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in run.policy.items())
            self.stdout.write(f"[{run.strategy}: {settings}]\n{reports.as_text([run])}\n\n")
