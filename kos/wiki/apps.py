from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate, post_save


class WikiConfig(AppConfig):
    name = "kos.wiki"

    def ready(self) -> None:
        from accounts.models import Share, User
        from kos.wiki import attributes, deletion, export, linking, privacy, sync
        from kos.wiki.vault import importer
        from memories import pages
        from memories.deletion import handlers
        from transfer.archive import sections
        from transfer.importer.batches import register_page_store

        pages.register(attributes.describe, sync.keep)
        handlers.register(deletion.WikiHandler())
        register_page_store(importer.store_pages)
        for section in export.SECTIONS:
            sections.register(section)
        post_migrate.connect(sync.adopt_strays, sender=self)
        post_migrate.connect(linking.read_file_like_links, sender=self)
        post_save.connect(privacy.follow_new_share, sender=Share)
        post_delete.connect(privacy.follow_account_deletion, sender=User)
        for signal in (post_save, post_delete):
            signal.connect(linking.follow_share, sender=Share)
