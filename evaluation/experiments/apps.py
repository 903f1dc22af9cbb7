from django.apps import AppConfig


class ExperimentsConfig(AppConfig):
    name = "evaluation.experiments"
    verbose_name = "Live traffic"

    def ready(self) -> None:
        from evaluation.experiments import shadowing
        from memories.forgetting import register_eraser

        register_eraser(shadowing.erase)
