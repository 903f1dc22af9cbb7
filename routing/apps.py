from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "routing"

    def ready(self) -> None:
        from memories.deletion.forgetting import register_eraser
        from routing import deletion, gates

        register_eraser(deletion.erase)
        register_eraser(gates.erase)
