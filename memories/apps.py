from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "memories"

    def ready(self) -> None:
        from accounts.access import before_reading
        from memories.changes import tasks  # noqa: F401  The worker looks for tasks only at the top of an app.
        from memories.deletion import (
            handlers,
            subjects,  # noqa: F401  Importing a classifier registers it.
        )
        from memories.deletion.memory_handler import MemoryHandler
        from memories.indexing import backlog
        from memories.statements import tagger  # noqa: F401  Registers its classifier.

        handlers.register(MemoryHandler())
        before_reading.connect(backlog.finish_recent)
