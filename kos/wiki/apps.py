from django.apps import AppConfig
from django.db.models.signals import post_migrate


class WikiConfig(AppConfig):
    name = "kos.wiki"

    def ready(self) -> None:
        from kos.wiki import describing, exporting, keeping
        from kos.wiki.vault import importing
        from memories import forgetting, pages
        from transfer.archive import sections
        from transfer.importing.storing import register_page_store

        pages.register(describing.describe, keeping.keep)
        forgetting.register_eraser(keeping.erase)
        forgetting.register_witness(importing.mark_files)
        register_page_store(importing.store_pages)
        for section in exporting.SECTIONS:
            sections.register(section)
        post_migrate.connect(keeping.adopt_strays, sender=self)
