import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from benchmarks.faults import runner
from benchmarks.faults.deployment import Programs
from memproject.launcher.programs import find_program


class Command(BaseCommand):
    help = (
        "Kill the server, the worker, PostgreSQL and Redis of a scratch deployment under load, and fill its disk. "
        "Your own data and processes are not touched."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--seconds", type=int, default=600, help="how long the load lasts (default: %(default)s)")
        parser.add_argument("--rate", type=int, default=5, help="requests a second (default: %(default)s)")
        parser.add_argument("--servers", type=int, choices=[1, 2], default=2, help="(default: %(default)s)")
        parser.add_argument("--log", type=Path, metavar="PATH", help="a file for what the servers and the worker log")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, seconds: int, rate: int, servers: int, log: Path | None, **options: Any) -> None:
        if seconds < 60 or not 1 <= rate <= 50:
            raise CommandError("--seconds must be at least 60, and --rate between 1 and 50.")
        if log and (log.is_dir() or not log.parent.is_dir()):
            raise CommandError(f"--log must name a file in a folder that exists, not {log}.")
        programs = Programs(find_program("redis-server"), find_program("nginx"))
        with log.open("w") if log else nullcontext(subprocess.DEVNULL) as file:
            report = runner.run(programs, seconds=seconds, rate=rate, servers=servers, log=file, say=_say)
        self.stdout.write(json.dumps(report) if options["json"] else runner.as_text(report))
        if not runner.passed(report):
            raise CommandError("Something was damaged, or did not come back.")


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
