from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from benchmarks.training import change_screen, changes


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%} ({sum(flags)} of {len(flags)})" if flags else "no such pairs"


class Command(BaseCommand):
    help = "Score how facts that change are handled, on pairs of an older and a newer statement."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, default=changes.HELD_OUT, help="default: the held-out pairs")
        parser.add_argument(
            "--held-back", action="store_true", help="instead, the fitting pairs that are kept for choosing thresholds"
        )
        parser.add_argument("--fit", choices=["judge", "screen"], help="instead, rewrite that model's weights")
        parser.add_argument("--resume", action="store_true", help="fit the judge further, rather than afresh")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["fit"] == "judge":
            from benchmarks.training import change_judge  # imports torch

            change_judge.fit(self.stdout.write, resume=options["resume"])
        elif options["fit"] == "screen":
            change_screen.fit()
        else:
            try:
                pairs = changes.held_back_pairs() if options["held_back"] else changes.read_pairs(options["file"])
            except ValidationError as error:
                raise CommandError(error.messages[0]) from None
            self._report(changes.run(pairs))

    def _report(self, outcomes: Sequence[changes.Outcome]) -> None:
        replacing = [outcome for outcome in outcomes if outcome.pair.replaces]
        alike = [outcome for outcome in outcomes if not outcome.pair.replaces]
        self.stdout.write("Pairs in which the newer replaces the older")
        self.stdout.write(f"  current fact first: {_share([each.newer_is_first for each in replacing])}")
        self.stdout.write(f"  outdated fact first: {_share([each.older_is_first for each in replacing])}")
        self.stdout.write(f"  superseded: {_share([each.is_superseded for each in replacing])}")
        self.stdout.write(f"  queued for review: {_share([each.is_queued for each in replacing])}")
        self.stdout.write("Look-alikes")
        self.stdout.write(f"  newer first: {_share([each.newer_is_first for each in alike])}")
        self.stdout.write(f"  wrongly superseded: {_share([each.is_superseded for each in alike])}")
        self.stdout.write(f"  queued for review: {_share([each.is_queued for each in alike])}")
