from django.apps import AppConfig
from django.db.models.signals import m2m_changed, post_delete, post_migrate, post_save


class ToolsConfig(AppConfig):
    name = "kos.tools"

    def ready(self) -> None:
        from core.redis import invalidation
        from kos.tools import catalog, deletion, export, seed
        from kos.tools.models import Domain, McpServer, Tool
        from memories.deletion import handlers
        from transfer.archive import sections

        handlers.register(deletion.ToolCallHandler())
        invalidation.register(deletion.drop_cached)
        for section in export.SECTIONS:
            sections.register(section)
        post_migrate.connect(seed.after_migrate, sender=self)
        # Other processes follow within a second.
        for model in (Tool, McpServer, Domain):
            post_save.connect(catalog.current.expire, sender=model)
            post_delete.connect(catalog.current.expire, sender=model)
        for links in (McpServer.users.through, Domain.tools.through):
            m2m_changed.connect(catalog.current.expire, sender=links)
