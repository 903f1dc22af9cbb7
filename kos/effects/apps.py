from django.apps import AppConfig


class EffectsConfig(AppConfig):
    name = "kos.effects"

    def ready(self) -> None:
        from kos.effects import deletion
        from memories.deletion.edits import register_reviser
        from memories.deletion.forgetting import register_witness

        register_witness(deletion.erase)
        register_reviser(deletion.revise)
