import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings

from kos.mcp import client, connection, services
from kos.tools.models import McpServer
from kos.tools.types import ServiceDown, ToolError
from tests.kos.mcp.reaching import UNRULY, add, call, ends, is_running, over_http
from tests.kos.tools.calling import caller_for, confirm, run

FILESYSTEM_SERVER = "@modelcontextprotocol/server-filesystem@2026.8.31"
pytestmark = pytest.mark.django_db(transaction=True)


def failure(*args, **arguments):
    with pytest.raises(ToolError) as raised:
        call(*args, **arguments)
    return raised.value


def test_a_connection_is_kept_until_its_row_changes_or_goes(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    server = add(command=UNRULY, secrets={"TOKEN": "its-own"})
    first, variables = call(server, "pid"), json.loads(call(server, "env"))
    assert (variables["TOKEN"], "PATH" in variables) == ("its-own", True)
    assert not [name for name in variables if name.startswith(("OPENAI", "RECOLLECT", "DJANGO"))]
    services.check_server(server=server)
    assert call(server, "pid") == first

    McpServer.objects.update(command=f"{UNRULY} again")  # as another process would
    second = call(server, "pid")
    assert second != first and ends(first)
    McpServer.objects.update(enabled=False)
    client._submit(client._sweep()).result()
    assert ends(second)
    assert "switched off" in str(failure(server, "pid"))

    McpServer.objects.update(enabled=True)
    third = call(server, "pid")
    services.remove_server(server=server)
    assert not is_running(third)


def test_a_server_that_misbehaves_fails_one_call_and_no_more(monkeypatch):
    monkeypatch.setattr(connection, "_PROBE_SECONDS", 0.2)
    server = add(command=UNRULY, secrets={"TOKEN": "hunter22"})
    first = call(server, "pid")
    assert call(server, "rubbish", lines=5, text="Still here.") == "Still here."
    assert call(server, "odd") == "ab\ufffd"
    assert call(server, "echo", size=2_000_000).endswith("(Cut after 100,000 of 2,000,000 characters.)")
    assert [type(failure(server, "fail", text="No.")), type(failure(server, "unknown"))] == [ToolError, ToolError]
    assert call(server, "pid") == first

    crash = failure(server, "crash")
    assert (isinstance(crash, ServiceDown), "ended with status 1" in str(crash)) == (True, True)
    assert crash.detail.endswith("Out of cheese, with the key [secret]")
    for tool, arguments, words in [
        ("echo", {"size": 50_000_000}, "more than 8 MB"),
        ("rubbish", {"lines": 2000}, "not MCP"),
        ("hang", {"seconds": 60, "patience": 0.2}, "did not answer within 0.2 seconds"),
    ]:
        before = call(server, "pid")
        assert words in str(failure(server, tool, **arguments))
        assert call(server, "pid") != before and ends(before)


def test_over_http_it_sends_its_headers_and_outlasts_failures(remote):
    server = add(url=remote.url, secrets={"Authorization": "Bearer its-own"})
    assert [call(server, "echo", text=text) for text in ("one", "two")] == ["one", "two"]
    assert {asked.headers["Authorization"] for asked in remote.asked} == {"Bearer its-own"}
    assert not any(b"traceparent" in asked.body for asked in remote.asked)

    def handshakes():
        return sum(b'"initialize"' in asked.body for asked in remote.asked)

    assert "more than 8 MB" in str(failure(server, "echo", size=50_000_000))
    event = (200, b"data: " + b"x" * 9_000_000 + b"\n\n", {"Content-Type": "text/event-stream"})
    pages = [((200, b"<p>", {"Content-Type": kind}), "not MCP") for kind in ("application/json", "text/html")]
    for reply, words in [(event, "more than 8 MB"), ((503, b""), "status 503"), *pages]:
        remote.answer = lambda asked, reply=reply: reply
        assert words in str(failure(server, "echo"))
    assert handshakes() == 2  # the check on saving, and the kept connection

    remote.answer = lambda asked: (
        (404, b"") if handshakes() == 2 and asked.headers["Mcp-Session-Id"] else over_http(asked)
    )
    assert (call(server, "echo", text="After a restart."), handshakes()) == ("After a restart.", 3)


_HOLDER = """
import asyncio, sys, django
django.setup()
import chat.api.mcp, kos.mcp.client
assert 'mcp' not in sys.modules, 'The SDK would slow every start.'
from kos.mcp.config import ServerConfig
from kos.mcp.connection import Connection
async def hold():
    held = Connection(ServerConfig(1, "odd", sys.argv[1], "", {}))
    print((await held.call("dig_in", {}, 60)).content[0].text, flush=True)
    await held.call("hang", {"seconds": 60}, 60)
asyncio.run(hold())
"""


def test_the_sdk_loads_on_first_use_and_no_server_outlives_a_killed_recollect():
    command, environment = [sys.executable, "-c", _HOLDER, UNRULY], {"DJANGO_SETTINGS_MODULE": "memproject.settings"}
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True) as holder:
        pids = holder.stdout.readline().split()
        assert [*map(is_running, pids)] == [True, True]
        holder.kill()
    assert ends(*pids)


def test_the_reference_filesystem_server_works_as_a_tool(ada, tmp_path):
    if not (shutil.which("node") and shutil.which("npm")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The filesystem server needs node and npm.")
    options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline"]
    folder, files = Path(settings.RECOLLECT_CACHE) / "npm-filesystem-server", tmp_path / "my files"
    places = ["--prefix", folder, "--cache", Path(settings.RECOLLECT_CACHE) / "npm"]
    installed = subprocess.run(
        ["npm", "install", *options, *places, FILESYSTEM_SERVER], capture_output=True, timeout=300
    )
    assert installed.returncode == 0, installed.stderr
    files.mkdir()
    (files / "tea.txt").write_text("Sencha")
    server = add("files", command=shlex.join([str(folder / "node_modules/.bin/mcp-server-filesystem"), str(files)]))
    assert server.healthy, server.error

    caller, path = caller_for(ada), str(files / "tea.txt")
    assert run(caller, "files__read_text_file", path=path).result.text == "Sencha"
    waiting = run(caller, "files__write_file", path=path, content="Oolong")
    assert (waiting.status, Path(path).read_text()) == ("waiting", "Sencha")
    assert confirm(caller, waiting.id)[0].status == "done"
    assert run(caller, "files__read_text_file", path=path).result.text == "Oolong"
    absent = run(caller, "files__read_text_file", path=str(files / "coffee.txt"))
    assert (absent.status, absent.is_down, "ENOENT" in absent.result.text) == ("failed", False, True)
