import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from evaluation.corpus_loader import scratch_store, staged
from evaluation.datasets import is_held_out, load_datasets, with_bundled
from evaluation.fitting import fit_ranker, observe
from inference.encoder import encoder_name
from memories.models import FittedRanker
from memories.retrieval.ranker import served_ranker


class Command(BaseCommand):
    help = "Fit the ranker and its confidence on labelled sets, together with the bundled ones, and serve the result."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file or folder, as for `evaluate`")
        parser.add_argument("--quick", action="store_true", help="keep the cross-encoder's weights; ten times faster")
        parser.add_argument(
            "--output", type=Path, metavar="FILE", help="write the weights there, and serve nothing new"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        output = options["output"]
        if output and not output.parent.is_dir():
            raise CommandError(f"The folder {output.parent} does not exist.")
        datasets = with_bundled(load_datasets(options["paths"]))
        if any(is_held_out(history) for dataset in datasets for history in dataset.histories):
            raise CommandError(
                "The starter set and the held-out lives are never fitted on, so that they stay fair tests."
            )
        with scratch_store(), staged(datasets) as stores:
            observations = observe(stores, reranked=not options["quick"])
        weights = asdict(fit_ranker(observations, served_ranker()))
        fitted_on = ", ".join(dataset.name for dataset in datasets if dataset.histories)
        if output:
            output.write_text(json.dumps(weights, indent=2) + "\n")
        else:
            FittedRanker.objects.create(encoder=encoder_name(), fitted_on=fitted_on, weights=weights)
        outcome = (
            f"Written to {output}." if output else "Now served. To go back, delete the fitted ranker in the admin."
        )
        self.stdout.write(f"Fitted on {len(observations):,} questions of {fitted_on}. {outcome}")
