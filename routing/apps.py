from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "routing"

    def ready(self) -> None:
        from core.redis import invalidation
        from kos.tools import registry
        from memories.deletion import handlers
        from routing import classifier, deletion, gates  # noqa: F401  Importing a classifier registers it.
        from routing.context import tool  # and with it the other classifiers

        handlers.register(deletion.TraceHandler())
        invalidation.register(gates.drop_cached)
        registry.register(tool.SEARCH)
