from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "routing"

    def ready(self) -> None:
        from memories.forgetting import register_eraser
        from routing import erasing, gates

        register_eraser(erasing.erase)
        register_eraser(gates.erase)
