from django.apps import AppConfig


class WorkConfig(AppConfig):
    name = "kos.work"

    def ready(self) -> None:
        from kos.work import deletion, export, records
        from kos.workspaces.export import SHARES
        from memories.deletion.edits import register_reviser
        from memories.deletion.forgetting import register_planner, register_witness
        from memories.deletion.records import register as register_records
        from transfer.archive import sections

        register_records(records.STORE)
        register_planner(deletion.effects)
        register_witness(deletion.erase)
        register_reviser(deletion.revise)
        for section in (*export.SECTIONS, SHARES):
            sections.register(section)
