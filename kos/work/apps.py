from django.apps import AppConfig


class WorkConfig(AppConfig):
    name = "kos.work"

    def ready(self) -> None:
        from kos.work import deletion, export
        from kos.workspaces.export import SHARES
        from memories.deletion import handlers
        from transfer.archive import sections

        handlers.register(deletion.WorkHandler())
        for section in (*export.SECTIONS, SHARES):
            sections.register(section)
