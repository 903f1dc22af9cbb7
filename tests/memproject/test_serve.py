import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import closing
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote

import psutil
import psycopg
import pytest

from benchmarks.speed.instance import free_port
from tests.memproject.instances import Instance, is_alive, link_in, wait_for

COUNT_USERS = "from accounts.models import User; print(User.objects.count())"


def the_one_line(done):
    """The cause of a failure. Lines that end in three dots are progress."""
    assert done.returncode != 0
    lines = [line for line in done.stderr.splitlines() if not line.endswith("...")]
    assert len(lines) == 1, done.stderr
    return lines[0]


def connect(instance, name="postgres"):
    return psycopg.connect(url_of(instance, name), autocommit=True)


def url_of(instance, name, user="recollect"):
    return f"postgres://{user}@{quote(str(socket_folder(instance)), safe='')}:5432/{name}"


@cache
def socket_folder(instance):
    asking = "from memproject.instance import socket_folder; print(socket_folder())"
    return instance.run("-c", asking, program=[sys.executable]).stdout.strip()


class TestWhileServing:
    @pytest.fixture(scope="class")
    @classmethod
    def served(cls, tmp_path_factory):
        with Instance(tmp_path_factory.mktemp("served")) as instance:
            yield instance.start()

    @pytest.fixture(scope="class")
    @classmethod
    def key(cls, served):
        return served.run("adduser", "ada").stdout.splitlines()[-1]

    @pytest.fixture
    def new_database(self, served):
        def create(name, *statements):
            with connect(served) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            with connect(served, name) as connection:
                for statement in statements:
                    connection.execute(statement)
            return url_of(served, name)

        return create

    def test_a_first_start_prints_the_address_and_a_link_for_the_owner(self, served):
        assert f"ready at {served.url}" in served.output
        assert served.output.split()[-1] == link_in(served.output)

    @pytest.mark.parametrize(
        "path", ["/health", "/static/site.css", "/static/admin/js/core.js", "/api/docs", "/api/schema", "/login"]
    )
    def test_health_docs_and_static_files_need_no_key(self, served, path):
        with served.open(path) as response:
            assert response.status == 200

    def test_an_unknown_address_gets_an_error_and_no_debug_page(self, served):
        with pytest.raises(HTTPError) as raised:
            served.open("/nowhere")
        assert raised.value.code == 404
        assert raised.value.read().startswith(b'{"error"')

    def test_the_home_is_private_and_the_database_has_no_port(self, served):
        modes = [stat.S_IMODE((served.home / name).stat().st_mode) for name in (".", "postgres", "secret-key")]
        assert modes == [0o700, 0o700, 0o600]
        with connect(served) as connection:
            assert connection.execute("SHOW listen_addresses").fetchone() == ("",)

    def test_a_chunked_body_is_read(self, served, key):
        chunks = iter([b'{"content": "The boiler ', b'was serviced in May."}'])
        assert served.call("/v1/memories", chunks, key)["content"] == "The boiler was serviced in May."

    def test_an_oversized_chunked_body_is_refused(self, served, key):
        with pytest.raises(HTTPError) as raised:
            served.open("/v1/memories", iter([b" " * 2**20] * 11), key)
        assert raised.value.code == 413

    def test_clients_that_hang_up_do_not_use_up_the_database_connections(self, served, key):
        body = '{"query": "Who has the spare key?"}'
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        for attempt in range(40):
            with closing(HTTPConnection("127.0.0.1", served.port)) as client:
                client.request("POST", "/v1/memory/protocol", body, headers)
                time.sleep(attempt / 1000)  # so that they leave at every stage of the answer
        assert served.call("/health") == {"status": "ok"}
        assert "Traceback" not in served.output

    def test_commands_share_the_database_and_leave_it_running(self, served, key):
        note = served.call("/v1/memories", {"content": "The spare key is with Nadia."}, key)
        assert note["id"] in served.run("ask", "ada", "Who has the spare key?").stdout
        assert served.run("manage", "shell", "-v0", "-c", COUNT_USERS).stdout == "1\n"
        assert served.call("/health") == {"status": "ok"}

    def test_the_worker_runs_a_queued_job(self, served, key):
        served.call("/v1/memories", {"content": "The bins go out on Tuesday."}, key)
        with connect(served) as connection:
            connection.execute("UPDATE memories_passage SET encoder = 'older'")
            queueing = "from memories.indexing import maintenance; maintenance.schedule_maintenance()"
            assert served.manage("shell", "-c", queueing).returncode == 0
            wait_for(lambda: not connection.execute("SELECT FROM memories_passage WHERE encoder = 'older'").rowcount)

    @pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
    def test_no_process_loads_a_large_library_that_serving_does_not_need(self, served, key):
        for fact in ("I live in Toronto.", "I have moved to Vancouver."):
            served.call("/api/v0.2/chat", {"message": f"Remember that {fact}"}, key)
        served.call("/api/v0.2/chat", {"message": "Where do I live?"}, key)
        for process in (psutil.Process(served.launcher.pid), served.child("daphne"), served.child("work")):
            folders = {part for mapped in process.memory_maps() for part in Path(mapped.path).parts}
            assert "onnxruntime" in folders
            # jiter stands for OpenAI's SDK, as no model is set up
            assert not folders & {"torch", "safetensors", "onnx", "sklearn", "scipy", "jiter", "rattler"}

    @pytest.mark.skipif(sys.platform != "linux", reason="only there are they forked")
    @pytest.mark.parametrize("name", ["daphne", "work"])
    def test_a_killed_part_comes_back_as_a_copy_of_the_launcher_without_its_locks(self, served, key, name):
        killed = served.child(name)
        killed.kill()
        wait_for(lambda: any(each != killed and each.name() == name for each in served.children()))
        assert served.child(name).cmdline() == psutil.Process(served.launcher.pid).cmdline()
        assert not [file for file in served.child(name).open_files() if file.path.endswith(".lock")]
        wait_for(lambda: served.child("daphne").net_connections())
        assert served.call("/v1/memories", {"content": f"The {name} is back."}, key)["id"]

    def test_a_busy_port_is_named(self, served):
        assert f"Port {served.port} is in use" in the_one_line(served.run("serve", "--port", str(served.port)))

    @pytest.mark.slow
    def test_database_url_takes_the_place_of_the_private_database(self, served, new_database, tmp_path):
        with Instance(tmp_path, DATABASE_URL=new_database("second")) as other:
            key = other.start().run("adduser", "bob").stdout.splitlines()[-1]
            other.call("/v1/memories", {"content": "Kept elsewhere."}, key)
            assert other.stop() == 0
        assert not (other.home / "postgres").exists()
        with connect(served, "second") as connection:
            assert connection.execute("SELECT content FROM memories_memory").fetchall() == [("Kept elsewhere.",)]

    def test_a_database_without_pgvector_is_refused(self, new_database, tmp_path):
        url = new_database(
            "plain",  # a view hides the extension, which saves installing a second PostgreSQL
            "CREATE VIEW public.pg_available_extensions AS SELECT 'plpgsql' AS name",
            "ALTER DATABASE plain SET search_path = public, pg_catalog",
        )
        done = Instance(tmp_path).run("serve", "--port", str(free_port()), DATABASE_URL=url)
        assert "has no pgvector" in the_one_line(done)

    def test_an_account_that_may_not_enable_pgvector_is_told_what_to_ask_for(self, served, new_database, tmp_path):
        new_database("locked", "CREATE ROLE guest LOGIN")
        done = Instance(tmp_path).run("adduser", "bob", DATABASE_URL=url_of(served, "locked", "guest"))
        assert "CREATE EXTENSION vector" in the_one_line(done)

    def test_an_account_that_may_not_create_tables_is_told_so(self, served, new_database, tmp_path):
        new_database("readonly", "CREATE ROLE reader LOGIN", "CREATE EXTENSION vector")
        url = url_of(served, "readonly", "reader")
        done = Instance(tmp_path).run("serve", "--port", str(free_port()), DATABASE_URL=url)
        assert "permission denied" in the_one_line(done)

    @pytest.mark.slow
    def test_a_failed_download_is_named_and_leaves_nothing_behind(self, new_database, tmp_path):
        done = Instance(tmp_path).run(
            *("serve", "--port", str(free_port())),
            DATABASE_URL=new_database("offline"),
            RECOLLECT_CACHE=str(tmp_path / "cache"),
            HF_HOME=str(tmp_path / "hub"),
            HF_ENDPOINT=f"http://127.0.0.1:{free_port()}",
        )
        assert "Could not get the encoder" in the_one_line(done)
        assert not [path for path in (tmp_path / "cache" / "models").iterdir() if path.is_dir()]


@pytest.mark.slow
class TestStartingAndStopping:
    @pytest.fixture(scope="class")
    @classmethod
    def awkward(cls, tmp_path_factory):
        """A home whose path has spaces and a quote, and is too long for a socket."""
        with Instance(tmp_path_factory.mktemp("stopped"), home="Ada's " + "very long " * 12 + "home") as instance:
            assert instance.run("adduser", "ada").returncode == 0
            yield instance

    @pytest.fixture
    def instance(self, awkward):
        with awkward:
            yield awkward

    def test_commands_start_the_database_and_stop_it_again(self, instance):
        assert "Level 1" in instance.run("ask", "ada", "How many memories do I have?").stdout
        counted = instance.manage("shell", "-v0", "-c", COUNT_USERS)
        assert (counted.stdout, counted.stderr) == ("1\n", "")
        assert "no user named 'eve'" in the_one_line(instance.run("ask", "eve", "Anything?"))
        assert not instance.database_processes()

    @pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "Ctrl-C"])
    def test_a_signal_stops_all_that_was_started(self, instance, how):
        started = [*instance.start().children(), *instance.database_processes()]
        said = instance.output
        assert instance.stop(how) == 0
        wait_for(lambda: not any(map(is_alive, started)), 5)
        assert instance.output.startswith(said) and "Traceback" not in instance.output

    def test_a_killed_launcher_frees_its_port_and_the_next_start_takes_over_the_database(self, instance):
        children = instance.start().children()
        instance.stop(signal.SIGKILL)
        assert instance.start().call("/health") == {"status": "ok"}
        wait_for(lambda: not any(map(is_alive, children)))
        assert instance.stop() == 0
        assert not instance.database_processes()

    def test_a_pid_that_another_program_has_since_taken_is_not_mistaken_for_the_database(self, instance):
        data = instance.home / "postgres"
        owner = data.stat().st_uid
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=owner if os.geteuid() == 0 else None) as stranger:
            (data / "postmaster.pid").write_text(f"{stranger.pid}\n{data}\n")
            assert instance.manage("shell", "-v0", "-c", COUNT_USERS).stdout == "1\n"
            assert stranger.poll() is None


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("RECOLLECT_MODEL_TIMEOUT", "soon"),
        ("RECOLLECT_URL", "recollect.example.org"),
        ("RECOLLECT_URL", "http://[broken"),
        ("OPENAI_BASE_URL", "localhost:11434"),
        ("DATABASE_URL", "mysql://localhost/recollect"),
        ("DATABASE_URL", "postgres://ada:hunter2@localhost:port/recollect"),
        ("RECOLLECT_HOME", "/dev/null/home"),
        ("REDIS_URL", "redis://:hunter2@localhost/0?colour=red"),
        ("RECOLLECT_SECRET_KEY", "hunter2"),
    ],
)
def test_a_bad_variable_is_named(tmp_path, variable, value):
    line = the_one_line(Instance(tmp_path).run("serve", "--port", str(free_port()), **{variable: value}))
    assert variable in line
    assert "hunter2" not in line


def test_an_unreachable_database_is_named_without_its_password(tmp_path):
    url = f"postgres://ada:hunter2@127.0.0.1:{free_port()}/recollect"
    line = the_one_line(Instance(tmp_path).run("serve", "--port", str(free_port()), DATABASE_URL=url))
    assert "Cannot reach the database" in line
    assert "hunter2" not in line


@pytest.mark.parametrize("arguments", [["dance"], ["--loud"], ["--port", "70000"], ["--port", "many"]])
def test_a_bad_argument_is_named(tmp_path, arguments):
    assert arguments[-1] in the_one_line(Instance(tmp_path).run(*arguments))
