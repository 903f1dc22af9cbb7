"""The set-up in Settings, used as it is printed; and a client that runs in another site's page."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
import yaml
from playwright.sync_api import expect

from tests.chat.setting_up import copy_setup, create_key
from tests.scripted_model import Reply

pytest_plugins = ["tests.pages"]
CALL = """async ([url, { body, size, ...options }]) => {
  try {
    const response = await fetch(url, { ...options, body: size ? "x".repeat(size) : body && JSON.stringify(body) });
    return [response.status, await response.text()];
  } catch {
    return "blocked";
  }
}"""


def test_each_setup_is_copied_with_the_address_and_the_new_key(chat, site):
    chat.save("The spare key is with Nadia.")
    key, page, url = create_key(chat.page), chat.page, f"{site.url}/v1"
    [librechat] = yaml.safe_load(copy_setup(page, "LibreChat"))["endpoints"]["custom"]
    assert (librechat["baseURL"], librechat["apiKey"]) == (url, key)
    assert librechat["headers"] == {"X-Recollect-User": "{{LIBRECHAT_USER_ID}}"}
    models = yaml.safe_load(copy_setup(page, "Continue"))["models"]
    assert {(each["apiBase"], each["apiKey"]) for each in models} == {(url, key)}
    assert tomllib.loads(copy_setup(page, "Codex", 1))["model_providers"]["recollect"]["base_url"] == url
    server = json.loads(copy_setup(page, "Other MCP clients"))["mcpServers"]["recollect"]
    assert server == {"url": f"{site.url}/mcp", "headers": {"Authorization": f"Bearer {key}"}}
    for name in ("OpenAI SDK for Python", "OpenAI Agents SDK"):
        command, environment = [sys.executable, "-c", copy_setup(page, name)], os.environ | {"NO_PROXY": "127.0.0.1"}
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert "Nadia" in ran.stdout, ran.stderr
    page.reload()
    expect(page.locator("#clients")).not_to_contain_text(key)


@pytest.fixture
def elsewhere(chat, site, site_model):
    """Calls Recollect from a page on another port, to which the browser would send the login's cookie."""
    site_model.pages["/app"] = Reply("<!doctype html><title>App</title>", content_type="text/html")
    # Apart from the chat's context, since Playwright answers preflights by itself where requests are routed.
    with chat.page.context.browser.new_context(storage_state=chat.page.context.storage_state()) as context:
        page = context.new_page()
        page.goto(f"{site_model.url}/app")
        yield lambda path, **options: page.evaluate(CALL, [site.url + path, options])


def test_another_sites_page_can_use_a_key_and_read_streams_and_errors(chat, elsewhere):
    chat.save("The spare key is with Nadia.")
    headers = {"Authorization": f"Bearer {chat.key}", "Content-Type": "application/json", "X-Stainless-Lang": "js"}
    body = {"messages": [{"role": "user", "content": "Who has the spare key?"}]}

    def post(**options):
        return elsewhere("/v1/chat/completions", **{"method": "POST", "headers": headers} | options)

    for stream in (False, True):
        status, text = post(body=body | {"stream": stream})
        assert (status, "Nadia" in text, text.startswith("data: ")) == (200, True, stream)
    refused = [post(body={}), post(body=body, headers={"Authorization": "Bearer wrong"}), post(size=11 * 2**20)]
    refused += [elsewhere("/api/v1/chats/none", method="DELETE", headers=headers)]
    assert [(status, "error" in json.loads(text)) for status, text in refused] == [
        (status, True) for status in (400, 401, 413, 404)
    ]


def test_another_sites_page_cannot_use_the_login_or_read_a_page(chat, elsewhere):
    assert elsewhere("/v1/memories", credentials="include") == "blocked"
    assert elsewhere("/v1/memories")[0] == 401
    assert elsewhere("/login") == elsewhere("/api/v1/auth/login", method="POST", body={}) == "blocked"
