from django.apps import AppConfig


class WorkConfig(AppConfig):
    name = "kos.work"

    def ready(self) -> None:
        from kos.work import erasing, exporting
        from memories.forgetting import register_witness
        from transfer.archive import sections

        register_witness(erasing.erase)
        for section in exporting.SECTIONS:
            sections.register(section)
