"""Two servers and a worker, each in a home of its own, behind nginx with TLS, on one PostgreSQL and one Redis."""

import json
import threading
from contextlib import ExitStack
from types import SimpleNamespace
from uuid import uuid4

import httpx2
import psycopg
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect as connect_socket

from benchmarks.faults import disk
from benchmarks.faults.services import Proxy, Redis
from memproject.launcher.programs import find_program
from tests.chat.serving import PASSWORD, SET_UP
from tests.chat.test_websocket import say, send, socket, until
from tests.memproject.instances import Instance, wait_for
from tests.memproject.test_serve import connect, the_one_line, url_of
from tests.scripted_model import running_model, streamed
from tests.transfer.importing import chat

pytestmark = pytest.mark.slow
CANARY, TOKEN = "zqcanary", "zqtoken"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        model = stack.enter_context(running_model())
        redis = stack.enter_context(Redis(find_program("redis-server"), tmp_path_factory.mktemp("redis")))
        worker, *servers = (stack.enter_context(Instance(tmp_path_factory.mktemp("node"))) for _ in range(3))
        ports = [server.port for server in servers]
        proxy = stack.enter_context(Proxy(find_program("nginx"), tmp_path_factory.mktemp("nginx"), ports))
        shared = {"REDIS_URL": redis.url, "RECOLLECT_URL": proxy.url, "RECOLLECT_METRICS_TOKEN": TOKEN}
        shared |= {"OPENAI_BASE_URL": model.url, "RECOLLECT_MODEL": "scripted"}
        shared |= {"RECOLLECT_LOG": "requests", "RECOLLECT_LOG_FORMAT": "json"}
        worker.environment |= shared  # its private database is the others' external one
        worker.start("--only", "worker")
        shared |= {"DATABASE_URL": url_of(worker, "postgres")}
        for server in servers:
            server.environment |= shared | {"RECOLLECT_SECRET_KEY": (worker.home / "secret-key").read_text()}
            server.start("--only", "server")
        key = worker.manage("shell", "-c", SET_UP).stdout.split()[-1]
        yield SimpleNamespace(**locals())


@pytest.fixture
def headers(site):
    site.model.says("An answer.")
    wait_for(lambda: all("recollect_redis_up 1" in metrics_of(server) for server in site.servers))
    return {"Authorization": f"Bearer {site.key}", "X-Recollect-User": uuid4().hex}


@pytest.fixture
def front(site, headers):
    with through_nginx(site, headers=headers) as http:
        yield http


def through_nginx(site, **options):
    return httpx2.Client(base_url=site.proxy.url, verify=site.proxy.trust, trust_env=False, timeout=120, **options)


def on_each(site, method, path, headers, body=None):
    options = {"headers": headers, "json": body, "trust_env": False, "timeout": 120}
    return [httpx2.request(method, server.url + path, **options) for server in site.servers]


def metrics_of(server):
    with server.open("/metrics", key=TOKEN) as response:
        return response.read().decode()


def test_each_runs_only_its_part(site):
    assert site.worker.children() == [site.worker.child("work")]
    assert all(server.children() == [server.child("daphne")] for server in site.servers)
    assert not [
        server for server in site.servers if {"secret-key", "postgres"} & {p.name for p in server.home.iterdir()}
    ]


def test_nginx_reaches_both_and_a_login_holds_on_both_and_their_counts_add_up(site):
    with through_nginx(site, headers={"Origin": site.proxy.url}) as browser:
        browser.post("/api/v1/auth/login", json={"username": "owner", "password": PASSWORD}).raise_for_status()
        answers = [browser.get("/api/v1/auth/me") for _ in range(6)]
        assert {(each.status_code, "max-age" in each.headers["Strict-Transport-Security"]) for each in answers} == {
            (200, True)
        }
        assert browser.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 404
        cookie = {"Cookie": f"recollect_session={browser.cookies['recollect_session']}"}
    counted = 'recollect_http_requests_total{method="GET",route="/api/v1/auth/me",status="200"} 3.0'
    wait_for(lambda: all(counted in metrics_of(server) for server in site.servers))
    on_each(site, "POST", "/v1/route", {})
    wait_for(lambda: 'route="/v1/route",status="401"} 1.0' in metrics_of(site.servers[0]))
    address = f"wss://localhost:{site.proxy.port}/ws/chat"
    with connect_socket(
        address, ssl=site.proxy.trust, origin=site.proxy.url, additional_headers=cookie, proxy=None
    ) as ws:
        assert say(ws, "How many memories do I have?")["type"] == "done"


def test_a_workers_progress_reaches_a_socket_on_either_server(site, headers, front):
    export = [
        chat(str(number), *[f"Day {number}, the {CANARY} sang {times} times." for times in range(10)])
        for number in range(60)
    ]
    with socket(site.servers[0], headers) as first, socket(site.servers[1], headers) as second:
        job = front.post("/v1/imports", files={"file": ("export.json", json.dumps(export))}).json()
        for ws in (first, second):
            send(ws, "watch", import_id=job["id"])
        for ws in (first, second):
            events = [json.loads(ws.recv(120))]
            while events[-1]["status"] != "done":
                events.append(json.loads(ws.recv(120)))
            assert events[-1]["messages"] == events[-1]["embedded"] == 600
            assert len({event["embedded"] for event in events}) > 3


def test_a_forgotten_memory_is_gone_on_both_at_once(site, headers, front):
    note = front.post("/v1/memories", json={"content": f"My sister is called {CANARY}."}).json()
    question = "What is my sister called?"

    def answers():
        site.model.requests.clear()
        asked = [
            *on_each(site, "GET", f"/v1/memories/{note['id']}", headers),
            *on_each(site, "POST", "/v1/memory/protocol/search", headers, {"query": question}),
            *on_each(site, "POST", "/v1/tools/memory_search", headers, {"arguments": {"query": question}}),
            *on_each(site, "POST", "/api/v1/chat", headers, {"message": question, "private": True}),
        ]
        return [CANARY in response.text for response in asked]

    with socket(site.servers[0], headers) as first, socket(site.servers[1], headers) as second:
        for number, ws in enumerate((first, second)):
            assert CANARY in str(say(ws, question, private=True, request_id=str(number)))
        assert all(answers())
        assert front.delete(f"/v1/memories/{note['id']}").status_code == 204
        assert not any(answers()) and CANARY not in str(site.model.requests)
        for number, ws in enumerate((first, second)):
            send(ws, "resume", request_id=str(number))
            assert [event["error"]["code"] for event in until(ws)] == ["unknown_request"]


def test_a_keys_limit_is_shared_and_a_revoked_key_is_gone_on_both_at_once(site, front):
    made = [
        front.post("/api/v1/auth/keys", json={"name": "k", **more}).json() for more in ({}, {"requests_per_minute": 3})
    ]
    plain, limited = ({"Authorization": f"Bearer {each['key']}"} for each in made)
    statuses = [each.status_code for _ in range(2) for each in on_each(site, "GET", "/v1/memories", limited)]
    assert statuses == [200, 200, 200, 429]
    with socket(site.servers[0], plain) as first, socket(site.servers[1], plain) as second:
        assert [each.status_code for each in on_each(site, "GET", "/v1/memories", plain)] == [200, 200]
        front.delete(f"/api/v1/auth/keys/{made[0]['id']}").raise_for_status()
        assert [each.status_code for each in on_each(site, "GET", "/v1/memories", plain)] == [401, 401]
        for ws in (first, second):
            with pytest.raises(ConnectionClosed, match="4401"):
                say(ws, "Hello."), ws.recv(60)


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_turn_is_taken_up_and_stopped_from_the_other_server_but_only_by_its_user(site, headers, is_stopped):
    go_on = threading.Event()
    site.model.says(streamed("Once", go_on, " more."))
    with socket(site.servers[0], headers) as ws:
        send(ws, message="Tell me a story.", request_id="r")
        until(ws, "token")
    with socket(site.servers[1], headers | {"X-Recollect-User": "other"}) as theirs:
        send(theirs, "resume", request_id="r")
        send(theirs, "stop")
        assert until(theirs)[-1]["error"]["code"] == "unknown_request"
    with socket(site.servers[1], headers) as ws:
        send(ws, "resume", request_id="r")
        assert until(ws, "token")[-1]["text"] == "Once"
        send(ws, "stop") if is_stopped else go_on.set()
        last = until(ws)[-1]
    go_on.set()
    assert (last["status"], last["response"]) == (("stopped", "Once") if is_stopped else ("done", "Once more."))


def test_while_redis_is_away_sockets_open_and_progress_still_comes(site, headers, front):
    site.redis.kill()
    try:
        job = front.post("/v1/imports", files={"file": ("export.json", json.dumps([chat("a", "Hello there.")]))}).json()
        for server in site.servers:
            with socket(server, headers) as ws:
                assert say(ws, "Tell me a story.")["response"] == "An answer."
                send(ws, "watch", import_id=job["id"])
                wait_for(lambda ws=ws: json.loads(ws.recv(120))["status"] == "done")
            assert "recollect_redis_up 0" in metrics_of(server)
    finally:
        site.redis.start()
    wait_for(lambda: all("recollect_redis_up 1" in metrics_of(server) for server in site.servers))


def test_a_server_with_another_secret_key_is_refused(site, tmp_path):
    stranger = Instance(tmp_path, **site.shared)
    assert "RECOLLECT_SECRET_KEY" in the_one_line(stranger.run("serve", "--only=server", f"--port={stranger.port}"))
    assert "warn secret key" in " ".join(stranger.run("doctor").stdout.split())


def test_a_backup_from_any_home_gives_the_same_answers_in_an_empty_one(site, front, tmp_path):
    notes = ["The spare key is with Nadia.", "The boiler was serviced in May.", "The meter is behind the coats."]
    key = front.post("/api/v1/auth/keys", json={"name": "k"}).json()["key"]
    front.post("/v1/memories", json=[{"content": note} for note in notes]).raise_for_status()

    def answers(instance):
        questions = ("Who has the spare key?", "How many memories do I have?", "When was the heating looked at?")
        return [instance.call("/v1/memory/protocol", {"query": question}, key)["answer"] for question in questions]

    assert site.servers[1].run("backup", tmp_path / "all.zip").returncode == 0
    with Instance(tmp_path, **{name: site.shared[name] for name in ("OPENAI_BASE_URL", "RECOLLECT_MODEL")}) as copy:
        assert "not the backup's" in the_one_line(
            copy.run("restore", tmp_path / "all.zip", RECOLLECT_SECRET_KEY="x" * 50)
        )
        assert copy.run("restore", tmp_path / "all.zip").returncode == 0
        assert answers(copy.start()) == answers(site.servers[0])
        assert "Nadia" in str(answers(copy)) and "secret key" not in copy.output


def test_all_that_was_logged_is_json_without_words_or_keys(site, front):
    front.get("/v1/memories", params={"q": CANARY})
    for node in (site.worker, *site.servers):
        logged = node.output.partition("(Ctrl-C stops it)\n")[2].splitlines()
        lines = [json.loads(line) for line in logged if "one-time link" not in line and "/setup/" not in line]
        assert node is site.worker or any(line["message"] == "request" for line in lines)
        assert not [secret for secret in (CANARY, TOKEN, site.key, PASSWORD) if secret in node.output]


def test_a_disk_so_full_that_the_database_stops_is_named_and_all_returns_with_room(tmp_path):
    small = tmp_path / "small"
    with disk.small_disk(small) as is_mounted:
        if not is_mounted:
            pytest.skip("Mounting a small disk takes root.")
        with Instance(small, TMPDIR=str(small)) as instance:
            key = instance.run("adduser", "ada").stdout.split()[-1]
            options = {"headers": {"Authorization": f"Bearer {key}"}, "trust_env": False, "timeout": 120}
            note = instance.start().call("/v1/memories", {"content": "The meter is behind the coats."}, key)
            with connect(instance) as connection:
                disk.top_up(small / "filler")
                upload = httpx2.post(f"{instance.url}/v1/imports", files={"file": ("a.txt", bytes(2**23))}, **options)
                with pytest.raises(psycopg.OperationalError):
                    for _ in range(20):  # until its log needs a new file
                        connection.execute("SELECT pg_logical_emit_message(true, 'x', repeat('x', 16000000))")
            assert (upload.status_code, upload.json()["error"]["code"]) == (507, "disk_full")
            refused = httpx2.post(f"{instance.url}/v1/memories", json={"content": "Tea at four."}, **options)
            assert refused.status_code in (503, 507) and "disk is full" in refused.text
            (small / "filler").unlink()
            wait_for(lambda: httpx2.get(f"{instance.url}/health", **options).status_code == 200, 180)
            assert instance.call(f"/v1/memories/{note['id']}", key=key)["content"] == note["content"]
            assert instance.call("/v1/memories", {"content": "Tea at five."}, key)
