from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "routing"

    def ready(self) -> None:
        from memories.forgetting import register_eraser
        from routing.traces import erase

        register_eraser(erase)
