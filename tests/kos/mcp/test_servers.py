import io
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone
from procrastinate.contrib.django import app

from accounts.models import User
from kos.mcp.config import config_of
from kos.tools.models import McpServer, Tool
from tests.kos.mcp.reaching import UNRULY, add, over_http

LIST = "/admin/tools/mcpserver/"
pytestmark = pytest.mark.django_db


def check_in_a_while():
    McpServer.objects.update(checked_at=timezone.now() - timedelta(minutes=6))
    app.tasks["kos.check_servers"]()
    return McpServer.objects.get()


def command(*arguments):
    call_command("mcp_server", *arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


@pytest.fixture
def owner():
    client = Client()
    client.force_login(User.objects.create_superuser("owner"))
    return client


def test_discovery_reads_every_page_and_leaves_the_operators_switches_alone(remote):
    remote.tools |= {
        "fetch": {"readOnlyHint": True, "openWorldHint": True},
        "jot": {"destructiveHint": False, "openWorldHint": False},
        "post": {"destructiveHint": False},
    }
    tools = {tool.remote_name: tool for tool in add(url=remote.url).tools.all()}
    assert tools.keys() == remote.tools.keys()
    assert all(re.fullmatch(r"odd__[\w-]{1,59}", tool.name) for tool in tools.values())
    assert (tools["a_b"].name, tools["echo"].name) == ("odd__a_b", "odd__echo")
    switches = [(tools[name].only_reads, tools[name].asks_first) for name in ("echo", "fetch", "jot", "post", "plain")]
    assert switches == [(True, False), (True, True), (False, False), (False, True), (False, True)]

    Tool.objects.filter(remote_name="echo").update(asks_first=True, enabled=False)
    remote.answer = lambda asked: (401, b"")
    down = check_in_a_while()
    assert (down.healthy, down.error) == (False, "It answered with status 401; check its headers.")
    remote.answer = lambda asked: over_http(asked, {name: remote.tools[name] for name in ("echo", "a.b")})
    server = check_in_a_while()
    assert (server.healthy, server.error) == (True, "")
    left = set(server.tools.values_list("pk", "name", "asks_first", "enabled"))
    assert left == {(tools["echo"].pk, "odd__echo", True, False), (tools["a.b"].pk, tools["a.b"].name, True, True)}


def test_a_read_waits_for_a_yes_unless_its_server_says_that_its_world_is_closed(remote):
    def asks_first():
        return dict(Tool.objects.filter(remote_name__in=["look", "echo"]).values_list("remote_name", "asks_first"))

    remote.tools["look"] = {"readOnlyHint": True}
    add(url=remote.url)
    assert asks_first() == {"look": True, "echo": False}

    Tool.objects.filter(remote_name="look").update(asks_first=False)  # the operator's choice
    remote.tools["echo"] = {"readOnlyHint": True}
    check_in_a_while()
    assert asks_first() == {"look": False, "echo": True}

    Tool.objects.filter(remote_name="look").update(claims_need_asking=False)  # as an upgrade finds it
    check_in_a_while()
    assert asks_first() == {"look": True, "echo": True}


def test_a_servers_health_says_when_it_has_too_many_tools(remote, monkeypatch):
    monkeypatch.setattr("kos.mcp.discovery.MAX_TOOLS", 3)
    server = add(url=remote.url)
    assert (server.tools.count(), server.error) == (3, "Only its first 3 tools are used.")


def test_only_superusers_reach_the_admins_pages(remote):
    server, staff, client = add(url=remote.url), User.objects.create_user("staff", is_staff=True), Client()
    staff.user_permissions.set(Permission.objects.all())
    client.force_login(staff)
    for page in ("", "add/", f"{server.pk}/change/", f"{server.pk}/delete/"):
        assert (client.get(LIST + page).status_code, client.post(LIST + page).status_code) == (403, 403)


def test_the_admin_checks_on_saving_and_never_shows_a_secret(owner, remote, dump):
    form = {"name": "odd", "url": remote.url, "enabled": "on", "secrets": "X-Key: plumtree"}
    refused = owner.post(f"{LIST}add/", form | {"command": "both"}).text
    assert ("either a command or an address" in refused, "plumtree" in refused) == (True, False)
    assert "odd is healthy. Tools found: 7." in owner.post(f"{LIST}add/", form, follow=True).text
    page = f"{LIST}{McpServer.objects.get().pk}/change/"
    assert ("X-Key" in owner.get(page).text, "plumtree" in owner.get(page).text + dump()) == (True, False)

    form["secrets"] = ""
    assert owner.post(page, form | {"name": "even"}).status_code == 302
    assert Tool.objects.filter(name="even__echo").exists()
    assert "given for another command or address" in owner.post(page, form | {"url": f"{remote.url}/2"}).text
    assert {asked.headers["X-Key"] for asked in remote.asked} == {"plumtree"}
    owner.post(page, form | {"remove_secrets": "on"})
    assert config_of(McpServer.objects.get()).secrets == {}

    remote.answer = lambda asked: (500, b"")
    chosen = {"_selected_action": McpServer.objects.get().pk}
    assert "It answered with status 500" in owner.post(LIST, chosen | {"action": "check_now"}, follow=True).text
    owner.post(LIST, chosen | {"action": "delete_selected", "post": "yes"})
    assert not (McpServer.objects.exists() or Tool.objects.exclude(server=None).exists())


def test_the_command_adds_lists_and_removes():
    assert "odd__echo" in command("add", "odd", "--secret", "TOKEN=a=b", "--", *UNRULY.split())
    assert command("list").startswith("odd: healthy, 7 tools")
    assert config_of(McpServer.objects.get()).secrets == {"TOKEN": "a=b"}
    for arguments, words in [
        (["add", "odd", UNRULY], "already exists"),
        (["add", "a b", UNRULY], "slug"),
        (["add", "b", "/no/such/program"], r"could not be started \(No such file"),
        (["add", "b", "sh -c 'echo Set FOLDER first >&2; exit 3'"], "status 3. Its last output: Set FOLDER first"),
        (["add", "b", "sh 'open"], "no closing quotation"),
        (["add", "b", "ftp://files.test"], "must look like"),
        (["add", "b", UNRULY, "--secret", "plumtree"], "Secret 1 must look like NAME=value"),
        (["remove", "b"], "no MCP server named"),
    ]:
        with pytest.raises(CommandError, match=words):
            command(*arguments)
    assert (command("remove", "odd"), command("list")) == ("Removed odd.\n", "There are no MCP servers.\n")
