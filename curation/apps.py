from django.apps import AppConfig


class CurationConfig(AppConfig):
    name = "curation"

    def ready(self) -> None:
        from curation import deletion
        from memories.deletion import handlers

        handlers.register(deletion.CurationHandler())
