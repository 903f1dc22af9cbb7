from django.apps import AppConfig
from django.db.models.signals import post_migrate


class WikiConfig(AppConfig):
    name = "kos.wiki"

    def ready(self) -> None:
        from kos.wiki import describing, keeping
        from memories import forgetting, pages

        pages.register(describing.describe, keeping.keep)
        forgetting.register_eraser(keeping.erase)
        post_migrate.connect(keeping.adopt_strays, sender=self)
