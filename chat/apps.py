from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "chat"

    def ready(self) -> None:
        from chat import erasing, exporting, relaying, running
        from kos.images import erasing as images
        from kos.wiki import records as wiki_records
        from kos.work import erasing as work
        from kos.work import records as work_records
        from memories.deletion import meaning, records
        from memories.forgetting import register_eraser, register_follower, register_planner
        from memories.offers import register_reply_finder
        from peers import channel, holding
        from transfer.archive import sections

        register_follower(erasing.replies_that_quote)
        register_reply_finder(erasing.replies_to)
        register_eraser(erasing.erase)
        register_eraser(meaning.drop_vectors)
        holding.register(lambda: meaning.drop_vectors([]))
        register_planner(work.effects)
        register_planner(images.effects)
        records.register(wiki_records.STORE)
        records.register(work_records.STORE)
        register_eraser(running.drop_ended)
        holding.register(lambda: running.drop_ended([]))
        channel.subscribe(relaying.WANTED, relaying.answer)
        channel.subscribe(relaying.STOP, relaying.stop)
        for section in exporting.SECTIONS:
            sections.register(section)
