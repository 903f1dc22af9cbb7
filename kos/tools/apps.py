from django.apps import AppConfig
from django.db.models.signals import m2m_changed, post_delete, post_migrate, post_save


class ToolsConfig(AppConfig):
    name = "kos.tools"

    def ready(self) -> None:
        from kos.tools import catalog, erasing, exporting, installing
        from kos.tools.models import Domain, McpServer, Tool
        from memories.forgetting import register_eraser, register_witness
        from memories.rewording import register_reviser
        from peers import holding
        from transfer.archive import sections

        register_eraser(erasing.erase)
        holding.register(erasing.drop_held)
        register_witness(erasing.clear_telling)
        register_reviser(erasing.revise)
        for section in exporting.SECTIONS:
            sections.register(section)
        post_migrate.connect(installing.after_migrate, sender=self)
        # Other processes follow within a second.
        for model in (Tool, McpServer, Domain):
            post_save.connect(catalog.current.expire, sender=model)
            post_delete.connect(catalog.current.expire, sender=model)
        for links in (McpServer.users.through, Domain.tools.through):
            m2m_changed.connect(catalog.current.expire, sender=links)
