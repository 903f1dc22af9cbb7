from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "chat"

    def ready(self) -> None:
        from chat import deletion, export, games, remote_turns, runner
        from core.redis import channel_layer, invalidation
        from memories.deletion import handlers
        from memories.statements import fiction
        from transfer.archive import sections

        handlers.register(deletion.ChatHandler())
        fiction.register(games.moves_among)
        invalidation.register(runner.drop_ended)
        channel_layer.subscribe(remote_turns.WANTED, remote_turns.answer)
        channel_layer.subscribe(remote_turns.STOP, remote_turns.stop)
        for section in export.SECTIONS:
            sections.register(section)
