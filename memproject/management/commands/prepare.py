import signal
import sys
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import DatabaseError

from accounts.links import owner_setup_path
from inference import downloads
from memories.indexing.upkeep import schedule_upkeep
from memproject.migrating import migrate_if_needed
from routing.classifier import current_classifier


class Command(BaseCommand):
    help = "Do what must precede serving. Prints the path of the owner's set-up page, while there is no owner."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinds, so that half a download is removed
        try:
            migrate_if_needed()
            downloads.ensure_model(settings.RECOLLECT_ENCODER, "encoder")
            downloads.ensure_model(settings.RECOLLECT_RERANKER, "reranker")
        except downloads.ModelUnavailable as error:
            sys.exit(str(error))
        except DatabaseError as error:
            sys.exit(f"The database could not be updated: {str(error).splitlines()[0]}")
        current_classifier()
        if stale := schedule_upkeep():
            print(
                f"The encoder is now {settings.RECOLLECT_ENCODER}: {stale:,} passages are being embedded again "
                "in the background. Until then they are found by keyword.",
                file=sys.stderr,
            )
        self.stdout.write(owner_setup_path() or "")
