from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "memories"

    def ready(self) -> None:
        from memories.changes import links
        from memories.forgetting import register_eraser

        register_eraser(links.detach)
