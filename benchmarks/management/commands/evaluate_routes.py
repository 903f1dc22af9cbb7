import json
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.core.serializers.json import DjangoJSONEncoder

from evaluation.datasets import BUNDLED, HELD_OUT_REQUESTS
from evaluation.models import Run
from evaluation.runs import reports, routing
from evaluation.runs.choices import Choice, record
from evaluation.runs.routing import LabelledRequest

_STUDIED = (BUNDLED / "requests" / "part-1.tsv", BUNDLED / "routes")


def read_prompts(path: Path) -> list[str]:
    try:
        lines = [line for line in path.read_text("utf-8").split("\n") if line.strip()]
        prompts = [json.loads(line)["prompt"] for line in lines] if path.suffix == ".jsonl" else lines
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError):
        raise CommandError(f'{path} must hold lines of text, or as .jsonl objects with a "prompt".') from None
    if not prompts:
        raise CommandError(f"{path} holds no prompts.")
    return prompts


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part} of {whole})"


def _read_set(path: Path) -> list[LabelledRequest]:
    try:
        requests = routing.read_requests(path)
    except OSError as error:
        raise CommandError(f"{path}: {error.strerror}.") from None
    except ValueError:
        requests = []
    if not requests or any(each.route not in routing.ROUTES for each in requests):
        raise CommandError(f"{path} must hold a heading, then lines of route, tools, domains and message, with tabs.")
    return requests


def _headline(made: Sequence[Choice]) -> str:
    right = share(sum(bool(each.scores["accuracy"]) for each in made), len(made))
    forgotten = sum(each.chosen["route"] == "forget" != each.expected["route"] for each in made)
    return f"Accuracy: {right} by route and first tool; {forgotten} wrongly taken for forget"


def _false_alarms(name: str, chosen: Counter[str]) -> str:
    others = ", ".join(f"{number} {route}" for route, number in chosen.most_common() if route != "direct")
    misrouted = share(chosen.total() - chosen["direct"], chosen.total())
    return f"{name}, not routed direct: {misrouted}" + (f"; {others}" if others else "")


class Command(BaseCommand):
    help = "Score the router on labelled requests, and on ordinary prompts, which should all be routed direct."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="*", type=Path, help='ordinary prompts: .txt lines, or .jsonl with "prompt"')
        parser.add_argument("--set", action="append", type=Path, help="labelled requests, in place of the held-out set")
        parser.add_argument("--studied", action="store_true", help="also the sets that were studied while building it")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        ordinary = {path.name: read_prompts(path) for path in options["files"]}
        paths = (*(options["set"] or [HELD_OUT_REQUESTS]), *(_STUDIED if options["studied"] else ()))
        sets = {path: _read_set(path) for path in paths}
        call_command("migrate", verbosity=0, skip_checks=True)  # runs, tools and domains are rows
        made = {path: routing.score(requests) for path, requests in sets.items()}
        runs = [record(kind=Run.Kind.ROUTING, dataset=path.name, choices=own) for path, own in made.items()]
        decided = {
            name: Counter(
                each.chosen["route"] for each in routing.score([LabelledRequest(p, "direct") for p in prompts])
            )
            for name, prompts in ordinary.items()
        }
        if options["json"]:
            report = reports.as_json(runs) | {"ordinary": decided}
            self.stdout.write(json.dumps(report, cls=DjangoJSONEncoder))
            return
        for run, own in zip(runs, made.values(), strict=True):
            self.stdout.write(f"{reports.as_text([run])}\n\n{_headline(own)}\n\n")
        for name, chosen in decided.items():
            self.stdout.write(_false_alarms(name, chosen))
