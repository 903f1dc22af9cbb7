"""The MCP SDK's own client connects to a served instance, and its user agrees in a real browser."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.sync_api import expect

from tests.chat.serving import PASSWORD

pytest_plugins = ["tests.pages"]

_PATIENCE = 120
_ADD_USER = f"""
from accounts.keys import create_key
from accounts.models import User
print(create_key(user=User.objects.create_user("olive", password="{PASSWORD}"), name="tests")[1])
"""


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@contextmanager
def listening(answers):
    """The app's callback. As claude.ai's may, it redirects once more, to another origin."""

    class Callback(BaseHTTPRequestHandler):
        def do_GET(self):
            is_callback = self.path.startswith("/callback")
            if is_callback:
                answers.put(dict(parse_qsl(urlsplit(self.path).query)))
            self.send_response(307 if is_callback else 200)
            self.send_header("Location", f"http://localhost:{self.server.server_port}/done")
            self.end_headers()
            self.wfile.write(b"Connected")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


async def connect_and_use(url, host, storage, addresses, answers):
    async def open_browser(address):
        addresses.put(address)

    async def await_callback():
        return AuthorizationCodeResult(**await asyncio.to_thread(answers.get, timeout=_PATIENCE))

    metadata = OAuthClientMetadata(client_name="Desk assistant", redirect_uris=[f"http://{host}/callback"])
    oauth = OAuthClientProvider(url, metadata, storage, open_browser, await_callback)
    async with (
        httpx2.AsyncClient(auth=oauth, trust_env=False, timeout=_PATIENCE) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        found = await client.call_tool("memory_search", {"query": "What is the gate word?"})
        first = storage.tokens
        oauth.context.token_expiry_time = 1  # so that it refreshes
        saved = await client.call_tool("memory_save", {"content": "Tea at four."})
        return found.content[0].text, saved, first


def test_the_sdks_client_connects_with_consent_refreshes_and_is_revoked(site, browser, tmp_path):
    key = site.manage("shell", "-c", _ADD_USER).stdout.split()[-1]
    site.call("/v1/memories", {"content": "The gate word at the office is plum.", "workspace": "desk"}, key)
    site.call("/v1/memories", {"content": "The gate word at home is quince."}, key)
    url, storage, addresses, answers = f"{site.url}/mcp", Storage(), Queue(), Queue()

    def ping(tokens, padding=0):
        headers = {"Authorization": f"Bearer {tokens.access_token}", "Accept": "application/json, text/event-stream"}
        body = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}' + " " * padding
        headers["Content-Type"] = "application/json"
        return httpx2.post(url, content=body, headers=headers, trust_env=False, timeout=_PATIENCE).status_code

    with listening(answers) as host, ThreadPoolExecutor(1) as thread, browser.new_context() as context:
        app = thread.submit(asyncio.run, connect_and_use(url, host, storage, addresses, answers))
        page = context.new_page()
        page.goto(addresses.get(timeout=_PATIENCE))
        page.get_by_label("Username").fill("olive")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("heading")).to_have_text("Connect “Desk assistant” to your memory?")
        expect(page.locator(".notice")).to_contain_text(host)
        page.get_by_label("It may use").select_option(label="Only desk")
        page.get_by_label("Read-only").check()
        page.screenshot(path=tmp_path / "consent.png")
        page.get_by_role("button", name="Allow").click()
        expect(page.locator("body")).to_have_text("Connected")

        found, saved, first = app.result(_PATIENCE)
        assert "plum" in found and "quince" not in found
        assert saved.is_error and "read-only" in saved.content[0].text
        assert (ping(first), ping(storage.tokens), ping(storage.tokens, padding=2_000_000)) == (401, 200, 200)

        page.goto(f"{site.url}/settings")
        listed = page.locator("#connections li")
        expect(listed).to_contain_text(f"Desk assistant only desk read-only {host}")
        page.screenshot(path=tmp_path / "settings.png", full_page=True)
        page.get_by_role("button", name="Revoke Desk assistant").click()
        expect(page.get_by_text("Revoked “Desk assistant”.")).to_be_visible()
        expect(listed).to_have_count(0)
        assert ping(storage.tokens) == 401
