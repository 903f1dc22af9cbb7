from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "chat"

    def ready(self) -> None:
        from chat import erasing, exporting, relaying, running
        from memories.forgetting import register_eraser, register_follower
        from memories.offers import register_reply_finder
        from peers import channel, holding
        from transfer.archive import sections

        register_follower(erasing.replies_that_quote)
        register_reply_finder(erasing.replies_to)
        register_eraser(erasing.erase)
        register_eraser(running.drop_ended)
        holding.register(lambda: running.drop_ended([]))
        channel.subscribe(relaying.WANTED, relaying.answer)
        channel.subscribe(relaying.STOP, relaying.stop)
        for section in exporting.SECTIONS:
            sections.register(section)
