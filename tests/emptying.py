"""Empties the database after a test that commits.

Django's own flush truncates every table and then makes every permission again, which takes longer than most tests.
"""

from django.db import connection, transaction

from kos.tools.seed import install

_KEPT = {"django_migrations", "django_content_type", "auth_permission"}


def empty_database(_case):
    tables = set(connection.introspection.table_names()) - _KEPT
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # no triggers, and so no foreign keys
        cursor.execute(";".join(f'DELETE FROM "{table}"' for table in sorted(tables)))
    install()
