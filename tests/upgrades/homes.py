"""Reaches an instance's private database from outside, as an operator can."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.memproject.test_serve import connect


def database_programs(instance):
    return Path(instance.database_processes()[0].exe()).parent


@contextmanager
def running_database(instance):
    """A command that waits for its input keeps the database up, and makes it if there is none."""
    command = [*instance.program, "manage", "shell", "--no-imports", "-c", "print('up', flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=instance.cwd, env=instance.environment, text=True, **pipes) as holder:
        try:
            assert holder.stdout.readline() == "up\n"
            with connect(instance) as connection:
                yield connection
        finally:
            holder.communicate("\n")
