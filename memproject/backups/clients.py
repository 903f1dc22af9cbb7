"""PostgreSQL's own pg_dump and psql, pointed at this instance's database."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import Identifier

from memproject.instance import SetupError
from memproject.launcher import postgres


@contextmanager
def dumping(
    snapshot: str, server_major: int, schemas: Iterable[str], skipped: Iterable[tuple[str, str]]
) -> Iterator[IO[bytes]]:
    """The schemas as SQL that any account may load. The `skipped` relations are neither locked nor read."""
    # pg_dump reads every older server, but no newer one.
    program = (
        str(postgres.programs() / "pg_dump") if server_major <= postgres.MAJOR_VERSION else shutil.which("pg_dump")
    )
    if not program:
        raise SetupError(f"Backing up PostgreSQL {server_major} needs its own pg_dump. Put that on the PATH.")
    left_out = ("owner", "privileges", "comments", "tablespaces", "publications", "subscriptions", "security-labels")
    command = [program, f"--snapshot={snapshot}", "--encoding=UTF8", *(f"--no-{kind}" for kind in left_out)]
    command += ["--lock-wait-timeout=1h", "--no-table-access-method", "--extension=vector"]
    command += [f"--schema={Identifier(name).as_string()}" for name in schemas]
    command += [f"--exclude-table={Identifier(*name).as_string()}" for name in skipped]
    with _running(command, "The database could not be read", stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield process.stdout


@contextmanager
def loading() -> Iterator[IO[bytes]]:
    """Runs the SQL that is written to it, all or nothing."""
    command = [str(postgres.programs() / "psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
    with _running(command, "Nothing was restored", stdin=subprocess.PIPE) as process:
        assert process.stdin
        with suppress(BrokenPipeError):  # psql stopped at an error, which `_running` reports
            # Not --single-transaction, which would commit the first half if this process were killed.
            process.stdin.write(b"BEGIN;\n")
            yield process.stdin
            process.stdin.write(b"\nCOMMIT;\n")
            process.stdin.close()


@contextmanager
def _running(
    command: list[str], failure: str, *, stdin: int = subprocess.DEVNULL, stdout: int = subprocess.DEVNULL
) -> Iterator[subprocess.Popen[bytes]]:
    address = {name: str(value) for name, value in conninfo_to_dict(postgres.address()).items()}
    environment = dict(os.environ)
    if password := address.pop("password", ""):  # command-line arguments are visible to every account
        environment["PGPASSWORD"] = password
    command = [*command, "--no-password", f"--dbname={make_conninfo(**address)}"]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen(command, env=environment, stdin=stdin, stdout=stdout, stderr=errors)
        try:
            yield process
            process.wait()
        finally:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(BrokenPipeError):
                    pipe.close()
        if process.returncode:
            errors.seek(0)
            causes = [line.strip() for line in errors if "error" in line.lower()]
            raise SetupError(f"{failure}: {causes[0][:300] if causes else f'exit status {process.returncode}'}")
