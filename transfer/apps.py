from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "transfer"

    def ready(self) -> None:
        from memories.rewording import register_reviser
        from transfer.archive import pairs, sections
        from transfer.importing import edited_files

        register_reviser(edited_files.revise)
        sections.register(pairs.SECTION)
