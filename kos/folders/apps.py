from django.apps import AppConfig


class FoldersConfig(AppConfig):
    name = "kos.folders"

    def ready(self) -> None:
        from kos.folders.deletion import SyncedFileHandler
        from memories.deletion import handlers

        handlers.register(SyncedFileHandler())
