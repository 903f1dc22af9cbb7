from django.apps import AppConfig


class ImagesConfig(AppConfig):
    name = "kos.images"

    def ready(self) -> None:
        from kos.images import deletion, export
        from memories.deletion import handlers
        from transfer.archive import sections

        handlers.register(deletion.ImageHandler())
        sections.register(export.SECTION)
        sections.register(export.SOURCES)
