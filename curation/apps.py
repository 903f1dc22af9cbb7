from django.apps import AppConfig


class CurationConfig(AppConfig):
    name = "curation"

    def ready(self) -> None:
        from curation import deletion, export
        from memories.deletion import handlers
        from memories.profile import names  # noqa: F401  Registers its classifier.
        from transfer.archive import sections

        handlers.register(deletion.CurationHandler())
        sections.register(export.SECTION)
