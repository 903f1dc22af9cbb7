from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "transfer"

    def ready(self) -> None:
        from memories.indexing.backlog import stepped
        from transfer.archive import corrections, pairs, sections
        from transfer.importer import backlog

        stepped.connect(backlog.record_step)
        sections.register(corrections.SECTION)
        sections.register(pairs.SECTION)
