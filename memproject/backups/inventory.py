"""What Recollect's migrations have made in a database, which may hold other programs' data too."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from django.db.migrations import RunSQL
from django.db.migrations.loader import MigrationLoader

_NAMED_IN_SQL = re.compile(
    r"(?i)\b(?:CREATE\s+(?:OR\s+REPLACE\s+)?(?:FUNCTION|TRIGGER|TYPE|TABLE|SEQUENCE)|RENAME\s+TO)"
    r"\s+(?:IF\s+NOT\s+EXISTS\s+)?(\w+)"
)
_SEQUENCE_SUFFIX = re.compile(r"_id_seq\d*$")


class UnknownMigration(Exception):
    pass


@dataclass(frozen=True)
class Inventory:
    tables: frozenset[str]  # those of models
    from_sql: frozenset[str]  # the names of functions, triggers, types and the like, some of them dropped since

    def has_relation(self, name: str) -> bool:
        """The sequence of a table's ids belongs to it."""
        table = _SEQUENCE_SUFFIX.sub("", name)
        return table in self.tables or table in self.from_sql or name in self.from_sql


def inventory_after(applied: Collection[str]) -> Inventory:
    """The migrations are named "app.name". Before an upgrade, the tables differ from those of today's models."""
    loader = MigrationLoader(None)
    known = {".".join(key): key for key in loader.disk_migrations}
    if unknown := sorted(set(applied) - known.keys()):
        raise UnknownMigration(unknown[0])
    keys = [known[name] for name in applied]
    models = loader.project_state(keys).apps.get_models(include_auto_created=True)
    tables = {model._meta.db_table for model in models} | {"django_migrations"}
    steps = (step for key in keys for step in loader.disk_migrations[key].operations if isinstance(step, RunSQL))
    scripts = (script for step in steps for script in ([step.sql] if isinstance(step.sql, str) else step.sql))
    from_sql = {name.lower() for script in scripts for name in _NAMED_IN_SQL.findall(str(script))}
    return Inventory(frozenset(tables), frozenset(from_sql))
