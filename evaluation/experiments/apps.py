from django.apps import AppConfig


class ExperimentsConfig(AppConfig):
    name = "evaluation.experiments"
    verbose_name = "Live traffic"

    def ready(self) -> None:
        from evaluation.experiments import aggregates, deletion
        from memories.deletion import handlers
        from routing import traces

        handlers.register(deletion.ShadowSearchHandler())
        traces.keep_where(aggregates.is_being_compared())
