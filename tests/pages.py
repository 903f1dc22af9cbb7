"""A pytest plugin for the tests of the pages: one instance, started as an operator would, and a real browser."""

import json
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser import chromium
from tests.memproject.instances import Instance
from tests.scripted_model import running_model, streamed

DEFAULT_REPLY = "An answer."
expect.set_options(timeout=20_000)

# Many in one process, since starting one takes seconds.
_ADD_USERS = """
import json, uuid
from django.test import Client
from accounts.keys import create_key
from accounts.models import User
people = []
for _ in range(60):
    user, client = User.objects.create_user(uuid.uuid4().hex[:12]), Client()
    client.force_login(user)
    people.append([client.session.session_key, create_key(user=user, name="tests")[1]])
print(json.dumps(people))
"""
# Lets a test cut a socket, and turns whatever the CSP had to block into an error.
_WATCH = """
window.sockets = [];
window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this); } };
if (!/^.(admin|api)/.test(location.pathname)) {
  addEventListener("securitypolicyviolation", (event) => { throw new Error(`Blocked ${event.blockedURI}`); });
}
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def site_model():
    with running_model() as model:
        yield model


@pytest.fixture(scope="session")
def site(site_model, tmp_path_factory):
    variables = {"OPENAI_BASE_URL": site_model.url, "RECOLLECT_MODEL": "scripted"}
    with Instance(tmp_path_factory.mktemp("pages"), **variables) as instance:
        yield instance.start()


@pytest.fixture(scope="session")
def newcomers(site):
    """The session and the key of one new user after another."""

    def endless():
        while True:
            added = site.manage("shell", "-c", _ADD_USERS)
            assert added.returncode == 0, added.stderr
            yield from json.loads(added.stdout.splitlines()[-1])

    return endless()


@pytest.fixture
def device():
    """Options of the browser's context, for a test to override."""
    return {}


@pytest.fixture
def visitor(browser, site, device):
    """A page that must throw no error and ask no other host for anything."""
    problems = []

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    with browser.new_context(base_url=site.url, reduced_motion="reduce", **device) as context:
        context.set_default_timeout(20_000)
        context.route(lambda url: not url.startswith(f"{site.url}/"), refuse)
        context.add_init_script(_WATCH)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        yield page
    assert not problems


class Chat:
    """The chat page, as a user with an empty memory."""

    def __init__(self, page, site, model, key):
        self.page, self.site, self.model, self.key = page, site, model, key
        self.box = page.get_by_role("textbox", name="Message", exact=True)
        self.said, self.replies = page.locator(".own .bubble"), page.locator(".reply")
        self.listed, self.dialog = page.locator("#chats a"), page.get_by_role("dialog").last
        self.gates = []

    def call(self, path, body=None):
        return self.site.call(path, body, self.key)

    def save(self, content, **fields):
        return self.call("/v1/memories", {"content": content, **fields})["id"]

    def store(self, title, *texts, timestamp=None, **fields):
        """A conversation in which the user and the assistant take turns."""
        roles = ("user", "assistant")
        messages = [{"role": roles[n % 2], "content": text, "timestamp": timestamp} for n, text in enumerate(texts)]
        return self.call("/v1/conversations", {"title": title, "messages": messages, **fields})

    def transcript(self):
        """The open conversation, as the server has it."""
        return self.call(f"/api/v1/chats/{urlsplit(self.page.url).path.removeprefix('/c/')}")

    def open(self, path="/"):
        self.page.goto(path)
        expect(self.page.locator("#chats > *").first).to_be_attached()
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def start(self, text):
        self.box.fill(text)
        self.button("Send").click()
        return self.replies.last

    def ask(self, text):
        return self.finished(self.start(text))

    def finished(self, reply):
        expect(reply).to_have_attribute("aria-busy", "false")
        return reply

    def hold(self, first, *rest):
        """The model's next reply pauses after `first`, until the event that this returns is set."""
        self.gates.append(threading.Event())
        self.model.says(streamed(first, self.gates[-1], *rest))
        return self.gates[-1]


@pytest.fixture
def chat(visitor, site, site_model, newcomers):
    session, key = next(newcomers)
    visitor.context.add_cookies([{"name": "recollect_session", "value": session, "url": site.url}])
    site_model.says(DEFAULT_REPLY)
    chat = Chat(visitor, site, site_model, key)
    yield chat
    for gate in chat.gates:
        gate.set()
