"""Backup and restore in a database that other programs use too, by an account that owns only its schema."""

import re
import subprocess
import zipfile
from pathlib import Path

import psycopg
import pytest
from django.db import connection as django_connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from memproject import instance
from memproject.backups import create, restore
from memproject.instance import SetupError
from memproject.launcher import postgres
from tests.chat.talking import commits
from tests.memproject.instances import Instance

FIRST_RELEASE = Path(__file__).parent / "first_release" / "backup.zip"
LAST_RELEASE = Path(__file__).parents[1] / "upgrades" / "da7a165" / "backup.zip"
SERVER = postgres.address()
SCHEMA = "Our memory"
# Beside ours and in another schema, with names like ours. The account may read none of it.
NEIGHBOURS = f"""
    CREATE TABLE public.django_migrations (id serial PRIMARY KEY, name text DEFAULT 'neighbour');
    CREATE TYPE "{SCHEMA}".dashboard_neighbour AS ENUM ('a');
    CREATE TABLE "{SCHEMA}".chat_neighbour (id serial PRIMARY KEY, name text DEFAULT 'neighbour');
    CREATE INDEX neighbour_name ON "{SCHEMA}".chat_neighbour (name);
    CREATE VIEW "{SCHEMA}".neighbours AS SELECT * FROM "{SCHEMA}".chat_neighbour;
    CREATE FUNCTION "{SCHEMA}".dashboard_neighbours() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    INSERT INTO public.django_migrations DEFAULT VALUES;
    INSERT INTO "{SCHEMA}".chat_neighbour DEFAULT VALUES;
"""
DEFINITIONS = """
    WITH here AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema()),
    relations AS (SELECT oid FROM pg_class WHERE relnamespace IN (TABLE here))
    SELECT concat_ws(' ', attrelid::regclass, attname, format_type(atttypid, atttypmod), attidentity, attstorage,
                     attnotnull, pg_get_expr(adbin, adrelid))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid IN (TABLE relations) AND attnum > 0 AND NOT attisdropped
    AND attrelid NOT IN (SELECT indexrelid FROM pg_index)
    UNION ALL SELECT pg_get_indexdef(indexrelid, 0, true) FROM pg_index WHERE indrelid IN (TABLE relations)
    UNION ALL SELECT conname || contype::text FROM pg_constraint WHERE conrelid IN (TABLE relations) AND contype != 'n'
    UNION ALL SELECT pg_get_triggerdef(oid, true) FROM pg_trigger
    WHERE tgrelid IN (TABLE relations) AND NOT tgisinternal
    UNION ALL SELECT oid::regprocedure || prosrc FROM pg_proc WHERE pronamespace IN (TABLE here)
    AND oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype = 'e')
    UNION ALL SELECT enumtypid::regtype || enumlabel FROM pg_enum
    UNION ALL SELECT concat(sequencename, last_value) FROM pg_sequences WHERE schemaname = current_schema()
"""


def address(**parts):
    return make_conninfo(SERVER, **parts)


def contents(url):
    """The definitions and rows in the schema, without the neighbours'."""
    with psycopg.connect(url) as database:
        found = [text for (text,) in database.execute(DEFINITIONS)]
        for (table,) in database.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"):
            if "neighbour" not in table:
                found += [f"{table} {row}" for (row,) in database.execute(f"SELECT row::text FROM {table} AS row")]
    # PostgreSQL moves the casts in an index's condition when it reads its own dump.
    return sorted(re.sub(r"::text(\[\])?", "", text) for text in found if "neighbour" not in text)


@pytest.fixture
def using(django_db_setup, tmp_path, monkeypatch):
    """Points the commands at a database, and at a home of their own."""

    def use(url):
        monkeypatch.setenv("RECOLLECT_HOME", str(tmp_path / "home"))
        monkeypatch.setattr("memproject.instance.database_url", lambda: url)
        monkeypatch.setattr(postgres, "_close_pools", lambda: None)  # the tests' own
        return url

    return use


@pytest.fixture
def new_database(django_db_setup, worker_id):
    names = []

    def create(*statements):
        names.append(f"shared_{worker_id}_{len(names)}")
        server.execute(f"CREATE DATABASE {names[-1]}")
        with psycopg.connect(address(dbname=names[-1])) as database:
            for statement in statements:
                database.execute(statement)
        return names[-1]

    with psycopg.connect(SERVER, autocommit=True) as server:
        yield create
        for name in names:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def managed(new_database, worker_id):
    """Its address as the account, and as the administrator."""
    role = f"tenant_{worker_id}"
    name = new_database(
        f"DROP ROLE IF EXISTS {role}; CREATE ROLE {role} LOGIN",
        f'ALTER ROLE {role} SET search_path = "{SCHEMA}", extensions',
        f'CREATE SCHEMA "{SCHEMA}"; GRANT ALL ON SCHEMA "{SCHEMA}" TO {role}',
        "CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions",
        "GRANT USAGE ON SCHEMA extensions TO PUBLIC",
        NEIGHBOURS,
    )
    return address(dbname=name, user=role), address(dbname=name)


def neighbours(url):
    with psycopg.connect(url) as database:
        return database.execute(
            f"""SELECT n::text, m::text, (SELECT count(*) FROM pg_tables WHERE schemaname = 'public')
            FROM "{SCHEMA}".neighbours n, public.django_migrations m"""
        ).fetchall()


def sql_in(backup):
    with zipfile.ZipFile(backup) as zipped:
        return zipped.read("database.sql").decode()


@commits
def test_an_instance_moves_to_a_shared_database_and_back_whole(ada, using, managed, new_database, tmp_path):
    ada.save("COPY public.memories_memory\n\\.\n-- Name: x; Type: TABLE; Schema: public; Owner: -")
    ada.ask("What did I copy?")
    tenant, administrator = managed
    before = neighbours(administrator)
    original = using(address(dbname=django_connection.settings_dict["NAME"]))
    (tmp_path / "home").mkdir(0o700)
    instance.save_secret_key(b"k" * 50)
    create.back_up(tmp_path / "private.zip")

    using(tenant)
    restore.restore(tmp_path / "private.zip")
    assert contents(tenant) == contents(original)
    assert neighbours(administrator) == before
    with pytest.raises(SetupError, match=r"has a table \w+ already"):
        restore.restore(tmp_path / "private.zip")

    with psycopg.connect(administrator) as database:
        database.execute(
            f'CREATE TRIGGER neighbour AFTER DELETE ON "{SCHEMA}".memories_memory '
            f'EXECUTE FUNCTION "{SCHEMA}".dashboard_neighbours()'
        )
    assert "neighbour" not in sql_in(create.back_up(tmp_path / "shared.zip"))
    copy = using(address(dbname=new_database()))
    restore.restore(tmp_path / "shared.zip")
    assert contents(copy) == contents(original)


def test_an_earlier_backup_of_a_whole_database_restores_only_recollect(using, managed, new_database, tmp_path):
    tenant, administrator = managed
    using(tenant)
    restore.restore(FIRST_RELEASE)
    whole = subprocess.run(
        [postgres.programs() / "pg_dump", "--no-owner", "--no-privileges", "--no-comments", administrator],
        capture_output=True,
        check=True,
    ).stdout
    assert b"chat_neighbour" in whole
    with zipfile.ZipFile(FIRST_RELEASE) as first, zipfile.ZipFile(tmp_path / "whole.zip", "w") as earlier:
        for part in first.namelist():
            earlier.writestr(part, whole if part == "database.sql" else first.read(part))

    copy = using(address(dbname=new_database()))
    restore.restore(tmp_path / "whole.zip")
    assert contents(copy) == contents(tenant)
    with psycopg.connect(copy) as database:
        assert not database.execute("SELECT relname FROM pg_class WHERE relname LIKE '%neighbour%'").fetchall()
    # The tables of that release, some of which a later migration drops.
    assert "CREATE TABLE public.transfer_backlog" in sql_in(create.back_up(tmp_path / "before-upgrading.zip"))

    with psycopg.connect(copy) as database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('chat', '9999_next', now())")
    with pytest.raises(SetupError, match="A newer Recollect"):
        create.back_up(tmp_path / "incomplete.zip")


@pytest.mark.slow
def test_the_commands_restore_upgrade_and_back_up_in_a_shared_database(managed, tmp_path):
    tenant, administrator = managed
    before, account = neighbours(administrator), conninfo_to_dict(tenant)
    url = f"postgres://{account['user']}@{SERVER.partition('@')[2].rpartition('/')[0]}/{account['dbname']}"
    shared = Instance(tmp_path, DATABASE_URL=url)
    for command in (["restore", LAST_RELEASE], ["ask", "ada", "Who has the spare key?"], ["backup", tmp_path]):
        done = shared.run(*command)
        assert done.returncode == 0, done.stderr
        assert "Nadia" in done.stdout or command[0] != "ask"
    backups = [sql_in(path) for path in tmp_path.rglob("*.zip")]
    assert [("Nadia" in sql, "neighbour" in sql.partition("COPY")[0]) for sql in backups] == [(True, False)] * 2
    assert neighbours(administrator) == before
