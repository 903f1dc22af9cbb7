from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate, post_save


class WikiConfig(AppConfig):
    name = "kos.wiki"

    def ready(self) -> None:
        from accounts.models import Share, User
        from kos.wiki import attributes, deletion, export, linking, privacy, sync
        from kos.wiki.files import deletion as file_deletion
        from kos.wiki.files import export as file_export
        from kos.wiki.files import importer as file_importer
        from kos.wiki.files import moves
        from kos.wiki.vault import importer
        from memories import wiki_hooks
        from memories.deletion import handlers
        from transfer.archive import sections
        from transfer.importer.batches import after_storing, before_storing, register_page_store

        wiki_hooks.register(attributes.page_metadata, sync.sync_pages)
        handlers.register(deletion.WikiHandler())
        handlers.register(file_deletion.FileHandler())
        wiki_hooks.moved.connect(moves.on_moved)
        register_page_store(importer.store_pages)
        before_storing.connect(file_importer.skip_known_files)
        after_storing.connect(file_importer.store_files)
        for section in (*export.SECTIONS, file_export.SECTION):
            sections.register(section)
        post_migrate.connect(sync.create_missing_pages, sender=self)
        post_migrate.connect(linking.backfill_file_links, sender=self)
        post_save.connect(privacy.on_share_created, sender=Share)
        post_delete.connect(privacy.on_user_deleted, sender=User)
        for signal in (post_save, post_delete):
            signal.connect(linking.on_share_changed, sender=Share)
