import json
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from benchmarks.experiment_simulation import SCENARIOS, simulate

_MIN_EXPERIMENTS, _MAX_EXPERIMENTS = 100, 100_000


class Command(BaseCommand):
    help = "Check the experiments' test on simulated ones: how often it errs, and its power. Nothing is stored."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--experiments", type=int, default=2000, help="of each kind (default: %(default)s)")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        experiments, seed = options["experiments"], options["seed"]
        if not _MIN_EXPERIMENTS <= experiments <= _MAX_EXPERIMENTS:
            raise CommandError(f"--experiments must be from {_MIN_EXPERIMENTS} to {_MAX_EXPERIMENTS:,}.")
        if seed < 0:
            raise CommandError("--seed must not be negative.")
        results = [simulate(scenario, experiments=experiments, seed=seed) for scenario in SCENARIOS]
        if options["json"]:
            rows = [asdict(each) | {"holds": each.holds} for each in results]
            self.stdout.write(json.dumps({"simulated": True, "seed": seed, "scenarios": rows}))
        else:
            self.stdout.write(
                f"Simulated, not real: {experiments:,} experiments of each kind, read daily. Seed {seed}.\n\n"
            )
            self.stdout.write(f"{'':58}{'Units an arm':>13}{'Declared':>10}{'Naive test':>12}{'Uneven':>8}")
            for each in results:
                shares = f"{each.declared:>10.1%}{each.naive:>12.1%}{each.uneven:>8.1%}"
                self.stdout.write(f"{each.scenario.name:58}{each.units:>13,}{shares}")
        if missed := [each.scenario.name for each in results if not each.holds]:
            raise CommandError(f"The test missed its stated error rate or power in: {'; '.join(missed)}.")
