"""Django's own record of queries has no text for those that are prepared."""

from contextlib import contextmanager

from django.db import connection


@contextmanager
def statements():
    ran = []

    def note(execute, sql, *rest):
        ran.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        yield ran
