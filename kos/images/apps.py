from django.apps import AppConfig


class ImagesConfig(AppConfig):
    name = "kos.images"

    def ready(self) -> None:
        from kos.images import erasing, exporting
        from memories.forgetting import register_planner, register_witness
        from transfer.archive import sections

        register_planner(erasing.effects)
        register_witness(erasing.erase)
        sections.register(exporting.SECTION)
        sections.register(exporting.SOURCES)
