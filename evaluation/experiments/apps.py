from django.apps import AppConfig


class ExperimentsConfig(AppConfig):
    name = "evaluation.experiments"
    verbose_name = "Live traffic"

    def ready(self) -> None:
        from evaluation.experiments import aggregates, shadow
        from memories.deletion.forgetting import register_eraser
        from routing import traces

        register_eraser(shadow.erase)
        traces.keep_where(aggregates.is_being_compared())
