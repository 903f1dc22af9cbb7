import asyncio
import shlex
import sys
import time

import psutil

from kos.mcp import client, services
from kos.tools.models import McpServer
from tests.kos.mcp import unruly

UNRULY = shlex.join([sys.executable, "-I", "-S", unruly.__file__])


def over_http(asked, tools=unruly.TOOLS):
    if asked.method != "POST":
        return 405, b""
    reply = unruly.answer(asked.json, tools)
    return (200, reply, {"Mcp-Session-Id": "one"}) if reply else (202, b"")


def add(name="odd", secrets=None, **fields):
    server = McpServer(name=name, **{"for_everyone": True} | fields)
    services.save_server(server=server, secrets=secrets)
    return server


def call(server, tool, patience=60, **arguments):
    return asyncio.run(client.call(server.pk, tool, arguments, patience)).text


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def ends(*pids):
    deadline = time.monotonic() + 30
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(is_running, pids))
