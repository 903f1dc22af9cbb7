"""Notes which files' memories are forgotten, so that no edit or rename of the file brings them back."""

from django.utils import timezone

from kos.folders.models import SyncedFile
from memories.deletion.handlers import DeletionHandler
from memories.deletion.plans import Deletion


class SyncedFileHandler(DeletionHandler):
    def pre_delete(self, deletion: Deletion) -> None:
        for batch in deletion.memory_ids.batches():
            SyncedFile.objects.filter(memory_ids__overlap=batch).update(forgotten_at=timezone.now())
