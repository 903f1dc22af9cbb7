from typing import Any

from django.core.management.commands import migrate

from memproject.upgrade import back_up_database, pending_migrations


class Command(migrate.Command):
    """Django's own, with a backup first."""

    def handle(self, *args: Any, **options: Any) -> None:
        only_looks = options["plan"] or options["check_unapplied"]
        if not only_looks and (options["migration_name"] or pending_migrations()):
            back_up_database()
        super().handle(*args, **options)
