import json
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from benchmarks.training import changes, overtaking
from memories.changes.classifier import WEIGHTS
from memories.changes.overtaking import WEIGHTS as SEARCH_WEIGHTS


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%} ({sum(flags)} of {len(flags)})" if flags else "no such pairs"


class Command(BaseCommand):
    help = "Score how facts that change are handled, on pairs of an older and a newer statement."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, default=changes.HELD_OUT, help="default: the held-out pairs")
        parser.add_argument(
            "--fit", action="store_true", help="instead, cross-validate on the fitting pairs and rewrite the weights"
        )
        parser.add_argument(
            "--fit-search", action="store_true", help="instead, rewrite the weights by which a later hit goes first"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["fit_search"]:
            examples = overtaking.examples()
            SEARCH_WEIGHTS.write_text(json.dumps(overtaking.fit(examples), indent=2) + "\n")
            self.stdout.write(f"Fitted on {len(examples)} examples.")
            return
        try:
            pairs = changes.fitting_pairs() if options["fit"] else changes.read_pairs(options["file"])
        except ValidationError as error:
            raise CommandError(error.messages[0]) from None
        if options["fit"]:
            outcomes = changes.cross_validate(pairs)
            WEIGHTS.write_text(json.dumps(changes.fit(pairs), indent=2) + "\n")
        else:
            outcomes = changes.run(pairs)
        replacing = [outcome for outcome in outcomes if outcome.pair.replaces]
        alike = [outcome for outcome in outcomes if not outcome.pair.replaces]
        self.stdout.write("Pairs in which the newer replaces the older")
        if not options["fit"]:
            self.stdout.write(f"  current fact first: {_share([each.newer_is_first for each in replacing])}")
            self.stdout.write(f"  outdated fact first: {_share([each.older_is_first for each in replacing])}")
        self.stdout.write(f"  superseded: {_share([each.is_superseded for each in replacing])}")
        self.stdout.write(f"  queued for review: {_share([each.is_queued for each in replacing])}")
        self.stdout.write("Look-alikes")
        if not options["fit"]:
            self.stdout.write(f"  newer first: {_share([each.newer_is_first for each in alike])}")
        self.stdout.write(f"  wrongly superseded: {_share([each.is_superseded for each in alike])}")
        self.stdout.write(f"  queued for review: {_share([each.is_queued for each in alike])}")
