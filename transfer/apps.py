from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "transfer"

    def ready(self) -> None:
        from memories.deletion import handlers
        from memories.indexing.backlog import stepped
        from transfer.archive import corrections, pairs, sections
        from transfer.deletion import CanvasHandler
        from transfer.importer import backlog, canvases

        handlers.register(CanvasHandler())
        stepped.connect(backlog.record_step)
        sections.register(canvases.SECTION)
        sections.register(corrections.SECTION)
        sections.register(pairs.SECTION)
