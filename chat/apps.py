from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "chat"

    def ready(self) -> None:
        from chat import erasing, running
        from memories.forgetting import register_eraser, register_follower

        register_follower(erasing.replies_that_quote)
        register_eraser(erasing.erase)
        register_eraser(running.drop_ended)
