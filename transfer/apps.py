from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "transfer"

    def ready(self) -> None:
        from transfer.archive import corrections, pairs, sections
        from transfer.importer import canvases

        canvases.register()
        sections.register(corrections.SECTION)
        sections.register(pairs.SECTION)
