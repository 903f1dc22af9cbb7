import json
from typing import Any

from django.core.management.base import BaseCommand

from benchmarks.training import forgetting
from inference.classifier import SHIPPED_ENCODER
from inference.encoder import load_encoder
from memories.deletion.meaning import WEIGHTS


class Command(BaseCommand):
    help = "Fit the model that judges what a subject to forget means, and rewrite its shipped weights."

    def handle(self, *args: Any, **options: Any) -> None:
        trials = list(forgetting.trials(forgetting.read_cases(), load_encoder(SHIPPED_ENCODER)))
        self.stdout.write(f"Each person left out in turn: {dict(forgetting.cross_validate(trials))}")
        WEIGHTS.write_text(json.dumps(forgetting.fit(trials), indent=2) + "\n")
        self.stdout.write(f"Written to {WEIGHTS}.")
