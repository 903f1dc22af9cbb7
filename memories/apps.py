from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "memories"

    def ready(self) -> None:
        from core.redis import invalidation
        from memories import anchors
        from memories.changes import links, tasks  # noqa: F401  The worker looks for tasks only at the top of an app.
        from memories.deletion import meaning
        from memories.deletion.forgetting import register_eraser

        register_eraser(links.detach)
        register_eraser(meaning.drop_vectors)
        invalidation.register(lambda: meaning.drop_vectors([]))
        register_eraser(anchors.drop_readings)
        register_eraser(invalidation.announce_forgetting)
        invalidation.register(lambda: anchors.drop_readings([]))
