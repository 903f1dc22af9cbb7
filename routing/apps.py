from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "routing"

    def ready(self) -> None:
        from kos.tools import registry
        from memories.deletion import handlers
        from routing import classifier, deletion  # noqa: F401  Importing a classifier registers it.
        from routing.context import tool  # and with it the other classifiers

        handlers.register(deletion.TraceHandler())
        registry.register(tool.SEARCH)
