import sys
import time
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from inference.models import LocalModel


class Command(BaseCommand):
    help = "Show the worker's progress with a local model, until it answers or fails."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        shown, in_place = "", sys.stderr.isatty()
        while (request := LocalModel.objects.filter(name=name).last()) and request.state == LocalModel.State.PREPARING:
            step = 1 if in_place else 20  # a log gets a few lines, not a hundred
            line = (
                f"{request.detail}..."
                if request.percent is None
                else f"{request.detail}: {request.percent // step * step}%"
            )
            if line != shown:
                print(f"\r\033[K{line}" if in_place else f"{line}\n", end="", file=sys.stderr, flush=True)
                shown = line
            time.sleep(0.2)
        if in_place:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        if request and request.state == LocalModel.State.FAILED:
            sys.exit(request.detail)
        if request:
            print(f"{request.detail}.", file=sys.stderr)
