import json
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError

from evaluation import routes
from inference.encoder import encoder_name
from routing import classifier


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


def _others(chosen: Counter[str], expected: str) -> str:
    others = ", ".join(f"{number} {name}" for name, number in chosen.most_common() if name != expected)
    return f"; {others}" if others else ""


class Command(BaseCommand):
    help = "Score the router on its labelled requests, and on ordinary prompts, which should all be routed direct."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="*", type=Path, help='ordinary prompts: .txt lines, or .jsonl with "prompt"')
        parser.add_argument("--studied", action="store_true", help="also the sets that were studied while building it")
        parser.add_argument("--json", action="store_true")
        parser.add_argument("--refit", action="store_true", help="first write routing/classifier.npz from the examples")

    def handle(self, *args: Any, **options: Any) -> None:
        ordinary = {path: read_prompts(path) for path in options["files"]}
        call_command("migrate", verbosity=0, skip_checks=True)  # tools and domains are rows
        if options["refit"]:
            classifier.refit(encoder_name(), classifier.SHIPPED)
        sets = (routes.HELD_OUT, *(routes.STUDIED if options["studied"] else ()))
        scores = {path.name: routes.score(path) for path in sets}
        decided = {
            path.name: Counter(routes.judge(routes.Labelled(prompt, "direct")).decision.route for prompt in prompts)
            for path, prompts in ordinary.items()
        }
        if options["json"]:
            self.stdout.write(json.dumps({"sets": scores, "ordinary": decided}))
            return
        for name, score in scores.items():
            self._report(name, score)
        for name, chosen in decided.items():
            astray = share(chosen.total() - chosen["direct"], chosen.total())
            self.stdout.write(f"{name}, not routed direct: {astray}{_others(chosen, 'direct')}")

    def _report(self, name: str, score: dict[str, Any]) -> None:
        self.stdout.write(f"{name}: {score['requests']} requests, {score['wrongly_forget']} wrongly taken for forget")
        titles = {"route": "Accuracy", "level": "Level", "domain": "First domain", "tool": "First tool"}
        for part, title in titles.items():
            if score[part]["total"]:
                self.stdout.write(f"{title}: {share(score[part]['right'], score[part]['total'])}")
            for expected, row in sorted(score[part]["confusion"].items()):
                chosen = Counter(row)
                self.stdout.write(f"  {expected}: {share(chosen[expected], chosen.total())}{_others(chosen, expected)}")
