from django.apps import AppConfig


class EffectsConfig(AppConfig):
    name = "kos.effects"

    def ready(self) -> None:
        from kos.effects import deletion
        from memories.deletion import handlers

        handlers.register(deletion.UndoHandler())
