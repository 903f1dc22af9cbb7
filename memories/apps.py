from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "memories"

    def ready(self) -> None:
        from core.redis import invalidation
        from memories import anchors
        from memories.changes import tasks  # noqa: F401  The worker looks for tasks only at the top of an app.
        from memories.deletion import handlers, meaning
        from memories.deletion.memory_handler import MemoryHandler

        handlers.register(MemoryHandler())
        invalidation.register(meaning.drop_vectors)
        invalidation.register(anchors.drop_readings)
