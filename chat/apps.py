from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "chat"

    def ready(self) -> None:
        from chat import deletion, export, remote_turns, runner
        from core.redis import channel_layer, invalidation
        from memories.deletion.forgetting import register_eraser, register_follower, register_tracer
        from memories.deletion.offers import register_reply_finder
        from transfer.archive import sections

        register_follower(deletion.replies_that_quote)
        register_tracer(deletion.replies_that_repeat)
        register_reply_finder(deletion.replies_to)
        register_eraser(deletion.erase)
        register_eraser(runner.drop_ended)
        invalidation.register(lambda: runner.drop_ended([]))
        channel_layer.subscribe(remote_turns.WANTED, remote_turns.answer)
        channel_layer.subscribe(remote_turns.STOP, remote_turns.stop)
        for section in export.SECTIONS:
            sections.register(section)
