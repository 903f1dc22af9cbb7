from django.apps import AppConfig


class ImagesConfig(AppConfig):
    name = "kos.images"

    def ready(self) -> None:
        from kos.images import exporting
        from transfer.archive import sections

        sections.register(exporting.SECTION)
