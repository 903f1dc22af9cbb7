from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "chat"

    def ready(self) -> None:
        from chat import erasing, exporting, running
        from memories.forgetting import register_eraser, register_follower
        from transfer.archive import sections

        register_follower(erasing.replies_that_quote)
        register_eraser(erasing.erase)
        register_eraser(running.drop_ended)
        for section in exporting.SECTIONS:
            sections.register(section)
