from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "transfer"

    def ready(self) -> None:
        from memories.deletion import handlers
        from transfer.archive import corrections, pairs, sections
        from transfer.deletion import CanvasHandler
        from transfer.importer import canvases

        handlers.register(CanvasHandler())
        sections.register(canvases.SECTION)
        sections.register(corrections.SECTION)
        sections.register(pairs.SECTION)
