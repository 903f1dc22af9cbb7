from django.apps import AppConfig


class ExperimentsConfig(AppConfig):
    name = "evaluation.experiments"
    verbose_name = "Live traffic"

    def ready(self) -> None:
        from evaluation.experiments import counting, shadowing
        from memories.forgetting import register_eraser
        from routing import traces

        register_eraser(shadowing.erase)
        traces.keep_where(counting.is_being_compared())
