import sys

from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "transfer"

    def ready(self) -> None:
        from transfer.archive import pairs, sections

        sections.register(pairs.SECTION)
        if "daphne.server" in sys.modules:  # importing it would start a reactor in every command
            from transfer import large_bodies

            large_bodies.install()
