import json
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from accounts.access import Scope
from accounts.models import User
from routing import classifier, router
from routing.answers import Context

HELD_OUT = Path(__file__).parents[2] / "sets" / "routes"
ROUTES = (*classifier.ROUTES, "remember", "forget")  # clarify depends on a store, and there is none here


def _route(message: str) -> str:
    return router.decide(Context(Scope(User(), ())), message).route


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


def _others(routes: Counter[str], expected: str) -> str:
    others = ", ".join(f"{number} {route}" for route, number in routes.most_common() if route != expected)
    return f"; {others}" if others else ""


class Command(BaseCommand):
    help = "Score the router on its held-out messages, and on ordinary prompts, which should all be routed direct."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="*", type=Path, help='ordinary prompts: .txt lines, or .jsonl with "prompt"')

    def handle(self, *args: Any, **options: Any) -> None:
        ordinary = {path: read_prompts(path) for path in options["files"]}
        labelled = classifier.read_labelled(HELD_OUT, ROUTES)
        decided = {route: Counter(_route(text) for text, label in labelled if label == route) for route in ROUTES}
        self.stdout.write(f"Accuracy: {share(sum(decided[route][route] for route in ROUTES), len(labelled))}")
        for route, routes in decided.items():
            self.stdout.write(f"  {route}: {share(routes[route], routes.total())}{_others(routes, route)}")
        for path, prompts in ordinary.items():
            routes = Counter(map(_route, prompts))
            astray = share(len(prompts) - routes["direct"], len(prompts))
            self.stdout.write(f"{path.name}, not routed direct: {astray}{_others(routes, 'direct')}")
