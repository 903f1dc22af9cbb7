from django.apps import AppConfig


class EffectsConfig(AppConfig):
    name = "kos.effects"

    def ready(self) -> None:
        from kos.effects import erasing
        from memories.forgetting import register_witness
        from memories.rewording import register_reviser

        register_witness(erasing.erase)
        register_reviser(erasing.revise)
