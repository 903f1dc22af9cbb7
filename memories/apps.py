from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "memories"

    def ready(self) -> None:
        from memories import anchors
        from memories.changes import links, tasks  # noqa: F401  The worker looks for tasks only at the top of an app.
        from memories.deletion import meaning
        from memories.forgetting import register_eraser
        from peers import holding

        register_eraser(links.detach)
        register_eraser(meaning.drop_vectors)
        holding.register(lambda: meaning.drop_vectors([]))
        register_eraser(anchors.drop_readings)
        register_eraser(holding.announce_forgetting)
        holding.register(lambda: anchors.drop_readings([]))
