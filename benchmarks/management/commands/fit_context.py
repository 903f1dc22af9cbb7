import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
from django.core.management.base import BaseCommand, CommandError

from benchmarks.training import context
from evaluation.corpus_loader import scratch_store, staged
from evaluation.datasets import is_held_out, load_datasets
from routing.context import maps
from routing.context.candidates import WEIGHTS

_BUNDLED = ("lives", "tastes", "ambient-fit", "notes", "chats")


class Command(BaseCommand):
    help = "Fit the context builder and level 2's gate on the bundled sets and these, and rewrite the shipped weights."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a file or folder, as for `evaluate`")

    def handle(self, *args: Any, paths: list[Path], **options: Any) -> None:
        datasets = load_datasets([*paths, *map(Path, _BUNDLED)])
        if any(is_held_out(history) for dataset in datasets for history in dataset.histories):
            raise CommandError("A held-out set never takes part in fitting.")
        np.savez_compressed(maps.ADVICE, allow_pickle=False, **context.fit_advice())
        np.savez_compressed(maps.ANSWERS, allow_pickle=False, **context.fit_answers())
        with scratch_store(), staged(datasets) as stores:
            observed = context.examples(stores)
        WEIGHTS.write_text(json.dumps(context.fit(observed), indent=2) + "\n")
        self.stdout.write(f"Written to {WEIGHTS.parent}.")
