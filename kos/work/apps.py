from django.apps import AppConfig


class WorkConfig(AppConfig):
    name = "kos.work"

    def ready(self) -> None:
        from kos.work import erasing, exporting, records
        from kos.workspaces.exporting import SHARES
        from memories.deletion.records import register as register_records
        from memories.forgetting import register_planner, register_witness
        from memories.rewording import register_reviser
        from transfer.archive import sections

        register_records(records.STORE)
        register_planner(erasing.effects)
        register_witness(erasing.erase)
        register_reviser(erasing.revise)
        for section in (*exporting.SECTIONS, SHARES):
            sections.register(section)
