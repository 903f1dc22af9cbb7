from django.apps import AppConfig
from django.db.models.signals import post_delete, post_migrate, post_save


class WikiConfig(AppConfig):
    name = "kos.wiki"

    def ready(self) -> None:
        from accounts.models import Share, User
        from kos.wiki import describing, erasing, exporting, keeping, linking, privacy, records
        from kos.wiki.vault import importing
        from memories import forgetting, pages
        from memories.deletion.records import register as register_records
        from transfer.archive import sections
        from transfer.importing.storing import register_page_store

        pages.register(
            describing.describe, keeping.keep, pages.History(erasing.versions_about, erasing.forget_versions)
        )
        forgetting.register_eraser(keeping.erase)
        forgetting.register_witness(importing.mark_files)
        register_records(records.STORE)
        register_page_store(importing.store_pages)
        for section in exporting.SECTIONS:
            sections.register(section)
        post_migrate.connect(keeping.adopt_strays, sender=self)
        post_migrate.connect(linking.read_file_like_links, sender=self)
        post_save.connect(privacy.follow_new_share, sender=Share)
        post_delete.connect(privacy.follow_account_deletion, sender=User)
        for signal in (post_save, post_delete):
            signal.connect(linking.follow_share, sender=Share)
