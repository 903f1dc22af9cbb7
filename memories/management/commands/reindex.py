from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from tqdm import tqdm

from memories.indexing import upkeep


class Command(BaseCommand):
    help = "Embed every passage that the current encoder has not, and build missing vector indexes. It can be resumed."

    def handle(self, *args: Any, **options: Any) -> None:
        stale = upkeep.stale_passages().count()
        with tqdm(total=stale, unit=" passages", disable=None if stale else True) as progress:
            for done in upkeep.reembed():
                progress.update(done)
        upkeep.build_indexes()
        self.stdout.write(f"Embedded {stale:,} passages with {settings.RECOLLECT_ENCODER}.")
