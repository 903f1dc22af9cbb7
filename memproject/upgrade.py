"""Brings the database up to date before anything uses it, with a backup first."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from memproject import instance
from memproject.backups import create, retention
from memproject.instance import SetupError, notify
from memproject.launcher.postgres import SCHEMA_LOCK


def pending_migrations() -> int:
    executor = MigrationExecutor(connection)
    return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def check_not_newer() -> None:
    """Older code would neither forget nor export what a newer version keeps in tables of its own."""
    loader = MigrationExecutor(connection).loader
    if unknown := sorted(loader.applied_migrations.keys() - loader.disk_migrations.keys()):
        raise SetupError(
            f"A newer Recollect has used this database ({'.'.join(unknown[0])}). "
            "Upgrade this one, or restore the backup from before that upgrade."
        )


def migrate_if_needed() -> None:
    retention.delete_expired()
    check_not_newer()
    if not pending_migrations():
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
        try:
            if pending_migrations():  # another process may have migrated while we waited for the lock
                notify("Updating the database...")
                call_command("migrate", verbosity=0, skip_checks=True)
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SCHEMA_LOCK])


def back_up_database() -> None:
    applied = len(MigrationRecorder(connection).applied_migrations())
    if not applied or instance.choice("RECOLLECT_UPGRADE_BACKUP", ["on", "off"]) == "off":
        return
    notify("Backing up before the upgrade...")
    try:
        path = create.back_up_before_upgrade(applied)
    except (SetupError, OSError) as error:
        raise SetupError(
            f"Not upgraded, since the backup failed. {str(error).rstrip('.')}. "
            "To go without one, set RECOLLECT_UPGRADE_BACKUP=off."
        ) from None
    notify(f"The backup is {path}, and is deleted after {retention.MAX_AGE.days} days. {create.WARNING}")
