import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from evaluation.datasets import located
from evaluation.datasets.tool_sets import read_tool_set
from evaluation.runs import terminal, tool_choice


class Command(BaseCommand):
    help = "Score the ranking of tools on MetaTool or BFCL, and record the runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a folder; docs/tools.md has its files")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        tool_sets = [read_tool_set(located(path)) for path in options["paths"]]
        runs = [run for each in tool_sets for run in tool_choice.score(each)]
        if options["json"]:
            self.stdout.write(json.dumps(terminal.as_json(runs, (), ())))
            return
        for run in runs:
            settings = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in run.policy.items())
            self.stdout.write(f"[{run.strategy}: {settings}]\n{terminal.as_text([run], (), ())}\n\n")
