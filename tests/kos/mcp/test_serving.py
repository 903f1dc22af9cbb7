"""`/mcp`, under daphne."""

import asyncio
import json

import httpx2
import pytest
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from tests.chat.serving import visiting
from tests.kos.mcp.reaching import add, call

ACCEPT = {"Accept": "application/json, text/event-stream"}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def session(caller, talk, mode="auto", query="", **options):
    async def run():
        async with httpx2.AsyncClient(headers=caller.headers, trust_env=False, timeout=120) as http:
            transport = streamable_http_client(f"{caller.instance.url}/mcp{query}", http_client=http)
            async with Client(transport, mode=mode, **options) as client:
                return await talk(client)

    return asyncio.run(run())


def use(caller, name, **arguments):
    return session(caller, lambda client: client.call_tool(name, arguments))


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_sdks_client_uses_memory_wiki_and_plan(caller, mode, version):
    async def talk(client):
        assert client.protocol_version == version
        tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert tools.keys() >= {"memory_search", "kb_write", "daily_plan", "thread_management"}
        assert not tools.keys() & {"web_search", "image_generate", "confirm"}
        assert (tools["kb_read"].read_only_hint, tools["memory_forget"].destructive_hint) == (True, True)

        await client.call_tool("memory_save", {"content": "The gate word is quince."})
        found = await client.call_tool("memory_search", {"query": "What is the gate word?"})
        assert "quince" in found.content[0].text
        assert found.structured_content["memories"][0]["workspace"] == "desk"
        written = await client.call_tool("kb_write", {"title": "Pricing", "content": "Nine a month."})
        assert written.structured_content["changes"][0]["title"] == "Pricing"
        assert "Nine a month." in (await client.call_tool("kb_read", {"title": "Pricing"})).content[0].text
        assert "Dentist" in (await client.call_tool("daily_plan", {"action": "add", "item": "Dentist"})).content[0].text
        assert (await client.call_tool("memory_search", {"limit": []})).is_error
        with pytest.raises(MCPError, match="no tool named web_search"):
            await client.call_tool("web_search", {"query": "tea"})

    session(caller, talk, mode, "?workspace=desk")
    with visiting(caller.instance) as other:
        assert use(other, "memory_search", query="What is the gate word?").structured_content["memories"] == []


def test_a_client_that_can_ask_its_person_is_made_to(caller):
    note = caller.http.post("/v1/memories", json={"content": "The locker word is plumtree."}).json()["id"]
    shown = []

    def forget(action, content=None, mode="auto"):
        async def person(_context, params):
            shown.append(params.message)
            assert params.requested_schema["required"] == ["confirm"]
            return types.ElicitResult(action=action, content=content)

        asking = {"mode": mode, "elicitation_callback": person}
        result = session(caller, lambda client: client.call_tool("memory_forget", {"ids": [note]}), **asking)
        told = result.structured_content
        has_link = told.get("url", "").startswith(f"{caller.instance.url}/tools/calls/")
        return told["outcome"], has_link, caller.http.get(f"/v1/memories/{note}").status_code

    assert forget("accept", mode="legacy") == ("waiting", True, 200)  # it cannot be asked without a session
    assert forget("accept", {}) == forget("accept", {"confirm": "no"}) == ("waiting", True, 200)
    assert forget("decline") == forget("cancel") == forget("accept", {"confirm": False}) == ("failed", False, 200)
    assert forget("accept", {"confirm": True}) == ("done", False, 404)
    assert ["plumtree" in each for each in shown] == [True] * 6


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_older_clients_work_and_odd_text_is_cleaned(caller, version):
    def send(method, headers=(), **params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        headers = ACCEPT | {"Content-Type": "application/json"} | dict(headers)
        return caller.http.post("/mcp", content=body, headers=headers).json()["result"]

    about = {"capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}
    assert send("initialize", protocolVersion=version, **about)["protocolVersion"] == version
    told = caller.http.post("/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"}, headers=ACCEPT)
    assert told.status_code == 202
    named = {"MCP-Protocol-Version": version} if version >= "2025-06-18" else {}
    saved = send("tools/call", named, name="memory_save", arguments={"content": "Tea\0 time \ud83d"})
    assert "Tea time \ufffd" in saved["content"][0]["text"]


def test_a_bad_request_gets_the_apis_own_error(caller):
    for headers, options, status, code in [
        ({"Authorization": ""}, {}, 401, "missing_key"),
        ({"Authorization": "Bearer wrong"}, {}, 401, "invalid_api_key"),
        ({"X-Recollect-User": ""}, {}, 400, "missing_user"),
        ({"Host": "elsewhere.test"}, {}, 400, "bad_request"),
        ({"Origin": "https://elsewhere.test"}, {}, 403, "permission_denied"),
        ({}, {"method": "GET"}, 405, "method_not_allowed"),
        ({}, {"url": "/mcp/"}, 404, "not_found"),
        ({}, {"json": PING | {"params": {"x": "x" * 11_000_000}}}, 413, "body_too_large"),
    ]:
        response = caller.http.request(**{"method": "POST", "url": "/mcp", "json": PING} | options, headers=headers)
        assert (response.status_code, response.json()["error"]["code"]) == (status, code)
        assert ("WWW-Authenticate" in response.headers) == (status == 401)
    assert caller.http.post("/mcp", json=PING, headers=ACCEPT | {"Origin": caller.instance.url}).status_code == 200
    for body in (b"{", b"[" * 100_000, b"\xff", b"null"):
        assert caller.http.post("/mcp", content=body, headers={"Content-Type": "application/json"}).status_code == 400


@pytest.mark.django_db(transaction=True)
@pytest.mark.slow
def test_one_recollect_can_use_another(caller):
    server = add("home", url=f"{caller.instance.url}/mcp", secrets=caller.headers)
    assert server.tools.get(name="home__memory_search").only_reads
    assert "Saved" in call(server, "memory_save", content="The gate word is quince.")
