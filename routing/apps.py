from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "routing"

    def ready(self) -> None:
        from memories.forgetting import register_eraser
        from routing import gates, traces

        register_eraser(traces.erase)
        register_eraser(gates.erase)
