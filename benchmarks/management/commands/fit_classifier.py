from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from inference.classifier import SHIPPED_ENCODER, TASKS
from inference.classifier_training import train


class Command(BaseCommand):
    help = "Fit a text classifier to its examples, and rewrite its shipped weights."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", choices=TASKS)

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        train(TASKS[name], SHIPPED_ENCODER)
        self.stdout.write(f"Written to {TASKS[name].shipped}.")
