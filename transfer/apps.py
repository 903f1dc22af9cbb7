from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "transfer"

    def ready(self) -> None:
        from transfer.archive import pairs, sections

        sections.register(pairs.SECTION)
