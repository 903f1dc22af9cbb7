import time
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from inference.classifier import load_classifiers
from inference.encoder import SWITCH_SECONDS, encoder_name, load_encoder, switch_encoder
from memories.indexing import backlog, maintenance
from memories.models import Pending


class Command(BaseCommand):
    help = "Embed every passage that the current encoder has not, and build missing vector indexes. It can be resumed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--encoder", metavar="NAME", help="first switch to this encoder, also while serving")

    def handle(self, *args: Any, encoder: str | None, **options: Any) -> None:
        if encoder and encoder != encoder_name():
            self._switch(encoder)
        embedded = 0
        while True:  # concurrent writes may use the old encoder
            maintenance.queue_stale()
            if not (queued := Pending.objects.count()):
                break
            embedded += maintenance.stale_passages().count()
            with tqdm(total=queued, unit=" memories", disable=None) as progress:
                while first := Pending.objects.order_by("stage").first():
                    if not backlog.step(Pending.objects.filter(owner_id=first.owner_id)):
                        time.sleep(0.5)  # the worker is at it
                    progress.update(queued - Pending.objects.count() - progress.n)
        maintenance.build_indexes()
        self.stdout.write(f"Embedded {embedded:,} passages with {encoder_name()}.")

    def _switch(self, name: str) -> None:
        if settings.ENCODER_IS_FIXED:
            raise CommandError("RECOLLECT_ENCODER names an encoder already, and the environment wins. Unset it first.")
        # Load both first, so that no request waits for a download or a fit.
        load_encoder(name)
        load_classifiers(name)
        switch_encoder(name)
        self.stderr.write(f"The encoder is now {name}. Until its turn comes, a memory is found by keyword.", str)
        time.sleep(SWITCH_SECONDS)
