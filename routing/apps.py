from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "routing"

    def ready(self) -> None:
        from memories.deletion import handlers
        from routing import deletion

        handlers.register(deletion.TraceHandler())
