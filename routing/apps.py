from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "routing"

    def ready(self) -> None:
        from memories.deletion import handlers
        from routing import classifier, deletion  # noqa: F401  Importing a classifier registers it.

        handlers.register(deletion.TraceHandler())
