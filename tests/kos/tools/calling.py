"""Calls tools as the chat handler does, and stands in tools whose behaviour a test chooses."""

import asyncio
from dataclasses import replace

from accounts.access import scope_of
from accounts.audience import audience_of
from kos.tools import execution
from kos.tools.models import McpServer, Tool
from kos.tools.registry import BUILT_IN
from kos.tools.types import Call, Caller
from memories.ids import memory_pk


def caller_for(api, **fields):
    return Caller(audience_of(scope_of(api.user)), **fields)


def run_all(caller, *calls, **options):
    return asyncio.run(execution.run_calls(caller, calls, **options))


def run(caller, name, **arguments):
    return run_all(caller, Call(name, arguments))[0]


def confirm(caller, *ids):
    return asyncio.run(execution.confirm(caller, ids))


def mcp_tool(name="files_read", description="Read a file from the disk.", server=None, **fields):
    server = server or McpServer.objects.create(name=name.partition("_")[0], command="unused", for_everyone=True)
    parameters = {"type": "object", "properties": {"path": {"type": "string"}}}
    return Tool.objects.create(
        name=name, server=server, remote_name=name, description=description, parameters=parameters, **fields
    )


def call(api, name, workspace=None, **arguments):
    return api.ok(f"/v1/tools/{name}", {"arguments": arguments, "workspace": workspace})


def names(api, **query):
    response = api.get("/v1/tools", **query)
    assert response.status_code == 200, response.content
    return [tool["name"] for tool in response.json()["results"]]


def stand_in(monkeypatch, name, function, **fields):
    monkeypatch.setitem(BUILT_IN, name, replace(BUILT_IN[name], run=function, setup_hint=str, **fields))


def asking(api, text):
    """A caller for a message of the user's."""
    return caller_for(api, question=memory_pk(api.save(text)["id"]), query=text)
