"""A named workspace confines a request, and a bound key all of its requests. The walk tries that key on every route."""

import json
from copy import copy

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from accounts.models import ApiKey, Workspace
from tests.access.edges import over_mcp
from tests.chat.completing import complete
from tests.chat.talking import commits, listed, say, talk
from tests.kos.tools.calling import call, mcp_tool, names
from transfer.importer import runner
from transfer.models import Import

KEYS = "/api/v1/auth/keys"
HEADER = "X-Recollect-Workspace"


def with_headers(api, key=None, **headers):
    other = copy(api)
    other.key = key or api.key
    other.client = Client(headers={"Authorization": f"Bearer {other.key}", **headers})
    return other


def bound(api, workspace):
    return with_headers(api, api.ok(KEYS, {"workspace": workspace})["key"])


@commits
def test_a_named_workspace_gets_the_profile_from_default_and_a_bound_key_does_not(ada, model):
    ada.save("I am allergic to quillfruit.", workspace="bob")
    ada.save("I am allergic to zorbnuts.")
    ada.ok("/v1/plans", {"items": ["Buy marzipan"]})

    def told(api, **fields):
        model.requests.clear()
        complete(api, "Suggest a snack for me.")
        say(api, "Suggest a snack for me.", **fields)
        return [
            [word in json.dumps(each) for word in ("quillfruit", "zorbnuts", "marzipan")] for each in model.requests
        ]

    assert told(with_headers(ada, **{HEADER: "alice"})) == [[False, True, False]] * 2
    key = bound(ada, "carol")
    assert told(key) == [[False, False, False]] * 2
    assert "bound to the workspace “carol”" in say(key, "Add tea to today's plan")["response"]
    assert {each["workspace"] for each in ada.get("/v1/conversations").json()["results"]} == {"alice", "carol"}


def test_the_header_confines_reads_and_writes_of_a_key_and_of_a_login(ada):
    elsewhere = ada.save("The shed key is under the pot.")
    login = copy(ada)
    login.client = Client(headers={HEADER: "KÜCHE".encode().decode("latin-1")})
    login.client.force_login(ada.user)
    for api in (with_headers(ada, **{HEADER: "Küche".encode().decode("latin-1")}), login):
        assert api.save("The oven key is in the drawer.", external_id="oven")["workspace"] == "Küche"
        assert listed(api) == api.search("key") == ["The oven key is in the drawer."]
        assert api.ok("/v1/forget", {"everything": True})["count"] == 1
        assert api.get(f"/v1/memories/{elsewhere['id']}").status_code == 404
        refused = api.post("/v1/memories", {"content": "Tea.", "workspace": "default"})
        assert "confined to the workspace" in refused.json()["error"]["message"]
        assert api.get("/v1/export").status_code == 400


@commits
def test_mcp_and_rest_tools_stay_in_the_named_workspace_and_otherwise_name_each(ada):
    for name in ("blog", "shop"):
        ada.save(f"The {name} deploys on Fridays.", workspace=name)
        ada.ok("/v1/pages", {"title": f"Deploys of {name}", "content": "We deploy by hand.", "workspace": name})
        ada.ok("/v1/threads", {"title": f"Deploy the {name}", "workspace": name})

    def mcp(name, arguments, **where):
        return json.dumps(over_mcp(ada.key, "tools/call", name=name, arguments=arguments, **where)[2]["result"])

    for name, arguments in (
        ("memory_search", {"query": "deploy"}),
        ("kb_search", {"query": "deploy"}),
        ("kb_list", {}),
        ("thread_management", {"action": "list"}),
    ):
        everything = call(ada, name, **arguments)["text"]
        assert (", in blog" in everything, ", in shop" in everything) == (True, True), name
        for text in (
            mcp(name, arguments, workspace="blog"),
            mcp(name, arguments, headers={HEADER: "blog"}),
            call(ada, name, "blog", **arguments)["text"],
        ):
            assert ("blog" in text, "shop" in text) == (True, False), name
    assert "by hand" not in mcp("kb_read", {"title": "Deploys of shop"}, workspace="blog")
    assert "confined" in mcp("kb_write", {"title": "New", "content": "A.", "workspace": "shop"}, workspace="blog")
    assert over_mcp(bound(ada, "blog").key, "tools/list", "shop")[0] == 404


@commits
def test_a_bound_key_does_its_ordinary_work_without_naming_the_workspace(ada):
    key = bound(ada, "blog")
    assert key.ok("/v1/pages", {"title": "Style", "content": "Be brief."})["workspace"] == "blog"
    assert call(key, "kb_write", title="Ideas", content="See [[Style]].")["status"] == "done"
    assert "Started" in say(key, "Start a thread called Launch")["response"]
    say(key, "Remember that the gate code is 4417")
    assert "4417" in say(key, "What is the gate code?")["response"]
    talk(key, "Forget the gate code", "yes")
    assert not any("4417" in each for each in listed(ada))
    waiting = call(key, "thread_management", action="delete", title="Launch")
    assert key.ok(f"/v1/tools/calls/{waiting['id']}/confirm", None)["status"] == "done"
    assert [each.name for each in ada.user.workspaces.all()] == ["blog"]


def test_a_bound_key_follows_its_workspace_and_ends_with_it(ada, bob):
    made = ada.ok(KEYS, {"workspace": "blog"})
    key = with_headers(ada, made["key"])
    assert made["workspace"] == key.save("Post on Mondays.")["workspace"] == "blog"
    ada.send("PATCH", "/v1/workspaces/blog", {"name": "site"})
    ada.save("Another blog.", workspace="blog")
    assert (listed(key), key.get("/api/v1/auth/me").json()["workspaces"]) == (["Post on Mondays."], ["site"])

    assert bob.post(KEYS, {"workspace": "ada/site"}).status_code == 404
    ada.ok("/v1/workspaces/site/shares", {"user": "bob"})
    guest = bound(bob, "ada/site")
    assert (listed(guest), guest.post("/v1/memories", {"content": "Mine."}).status_code) == (["Post on Mondays."], 403)
    ada.send("DELETE", "/v1/workspaces/site/shares/bob")
    assert "no longer shared" in guest.get("/v1/memories").json()["error"]["message"]

    ada.send("DELETE", "/v1/workspaces/site?confirm=site")
    assert key.get("/v1/memories").status_code == 401


def test_a_bound_key_has_no_tools_of_servers_and_no_gateway(api_for):
    ada, tool = api_for("ada", is_staff=True), mcp_tool()
    assert (tool.name in names(ada), tool.name in names(bound(ada, "blog"))) == (True, False)
    assert ada.post(KEYS, {"workspace": "blog", "gateway": True}).json()["error"]["param"] == "workspace"


@commits
@pytest.mark.parametrize("is_export", [False, True])
def test_an_import_by_a_bound_key_stays_in_its_workspace(ada, bob, is_export):
    bob.ok("/v1/plans", {"items": ["Buy milk"]})
    record = json.dumps({"content": "Post on Mondays.", "workspace": "shop"}).encode()
    name, content = ("all.zip", b"".join(bob.get("/v1/export"))) if is_export else ("notes.jsonl", record)
    key = bound(ada, "blog")
    started = key.client.post("/v1/imports", {"file": SimpleUploadedFile(name, content)}).json()
    runner.run_first_pass(Import.objects.get())
    assert ("bound to a workspace" in (key.get(f"/v1/imports/{started['id']}").json()["error"] or "")) == is_export
    assert (listed(key), ada.get("/v1/plans").json()["count"]) == ([] if is_export else ["Post on Mondays."], 0)
    assert [each.name for each in ada.user.workspaces.all()] == ["blog"]


def test_the_admin_binds_a_key_but_shows_a_workspace_only_to_its_readers(ada, bob, admin_client, api_for):
    ada.save("Tea.", workspace="quince")
    bob.save("Tea.", workspace="other")
    row, address = ada.user.keys.get(), f"/admin/accounts/apikey/{ada.user.keys.get().pk}/change/"
    for name, status in (("other", 200), ("quince", 302)):
        form = {"name": "tests", "workspace": Workspace.objects.get(name=name).pk}
        assert admin_client.post(address, form).status_code == status
    assert ada.get("/v1/plans").status_code == 403

    staff, browser = api_for("staff", is_staff=True).user, Client()
    staff.user_permissions.set(Permission.objects.filter(content_type__model="apikey"))
    browser.force_login(staff)
    assert "quince" not in browser.get(address).text + browser.get("/admin/accounts/apikey/").text
    assert browser.post(address, {"name": "renamed"}).status_code == 302
    assert ApiKey.objects.get(pk=row.pk).workspace.name == "quince"
