from django.apps import AppConfig


class ImagesConfig(AppConfig):
    name = "kos.images"

    def ready(self) -> None:
        from kos.images import deletion, export
        from memories.deletion.forgetting import register_planner, register_witness
        from transfer.archive import sections

        register_planner(deletion.effects)
        register_witness(deletion.erase)
        sections.register(export.SECTION)
        sections.register(export.SOURCES)
