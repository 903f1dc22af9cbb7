"""What an OAuth token may do at `/mcp`, and what ends it."""

import json

import pytest
from django.test import Client
from django.utils import timezone
from oauth2_provider.models import AccessToken

from accounts.models import User
from curation.account_deletion import delete_account
from tests.access.belongings import rows_under
from tests.access.edges import over_mcp
from tests.accounts.connecting import App, browser_of, returned

METADATA = "/.well-known/oauth-protected-resource/mcp"


def status(app, **headers):
    return over_mcp(app.token, "tools/list", headers=headers)[0]


def use(app, tool, **arguments):
    return over_mcp(app.token, "tools/call", name=tool, arguments=arguments)[2]["result"]["structuredContent"]


def test_an_expired_token_another_resources_and_a_refresh_token_are_refused(owner):
    app = App().connect(owner.user)
    assert (
        over_mcp(None, "ping")[1][b"www-authenticate"]
        == f'Bearer resource_metadata="http://localhost{METADATA}"'.encode()
    )
    assert (status(app), status(app, host="127.0.0.1"), over_mcp(app.refresh_token, "ping")[0]) == (200, 401, 401)
    outside = Client().get("/v1/memories", headers={"Authorization": f"Bearer {app.token}", "Host": "localhost"})
    assert outside.status_code == 401 and "only at /mcp" in outside.text

    replaced = app.token
    app.refresh()
    assert (over_mcp(replaced, "ping")[0], status(app)) == (401, 200)
    AccessToken.objects.update(expires=timezone.now())
    code, headers, _ = over_mcp(app.token, "ping")
    assert code == 401 and headers[b"www-authenticate"].startswith(b'Bearer error="invalid_token", resource_metadata=')
    app.refresh()
    assert status(app) == 200


def test_behind_a_proxy_every_address_is_the_public_one(owner, settings):
    earlier = App().connect(owner.user)
    settings.RECOLLECT_URL = public = "https://recollect.example.org"
    settings.OAUTH2_PROVIDER = settings.OAUTH2_PROVIDER | {"OIDC_ISS_ENDPOINT": public}
    assert public + METADATA in over_mcp(None, "ping")[1][b"www-authenticate"].decode()
    resource, server = (browser_of().get(path).json() for path in (METADATA, "/.well-known/oauth-authorization-server"))
    assert (resource["resource"], resource["authorization_servers"]) == (f"{public}/mcp", [public])
    assert (server["issuer"], server["token_endpoint"]) == (public, f"{public}/oauth/token")

    app = App()
    allowed = browser_of(owner.user).post(f"/oauth/authorize?{app.query(resource=f'{public}/mcp')}", {"allow": "1"})
    answer = returned(allowed["Location"])
    assert answer["iss"] == public and app.exchange(answer["code"], resource=f"{public}/mcp").status_code == 200
    assert (status(app), status(earlier), earlier.refresh().status_code) == (200, 401, 400)


def _revoke_in_the_admin(owner, app):
    chosen = {"action": "revoke", "_selected_action": app.connection.key_id}
    browser_of(User.objects.create_superuser("operator")).post("/admin/accounts/apikey/", chosen)


_ENDS = {
    "in Settings": lambda owner, app: browser_of(owner.user).post(f"/settings/connections/{app.connection.pk}/revoke"),
    "in the admin": _revoke_in_the_admin,
    "by the app": lambda owner, app: app.post("/oauth/revoke", token=app.refresh_token),
    "with its workspace": lambda owner, app: owner.send("DELETE", "/v1/workspaces/default"),
    "by deactivation": lambda owner, app: User.objects.update(is_active=False),
    "with the account": lambda owner, app: delete_account(actor=owner.user, user=owner.user),
}


@pytest.mark.parametrize("how", _ENDS)
def test_a_connection_ends(owner, how):
    app, browser = App().connect(owner.user, workspace="default"), browser_of(owner.user)
    assert status(app) == 200 and "Revoke Notes app" in browser.get("/settings").text
    assert [key["name"] for key in owner.get("/api/v1/auth/keys").json()["results"]] == ["tests"]
    _ENDS[how](owner, app)
    assert (status(app), app.refresh().json()["error"]) == (401, "invalid_grant")
    assert "Revoke Notes app" not in browser.get("/settings").text


def test_connecting_again_replaces_only_that_users_connection(owner, bob):
    app = App()
    bobs, wide = app.connect(bob.user).token, app.connect(owner.user).token
    app.connect(owner.user, read_only="on")
    assert (over_mcp(bobs, "ping")[0], over_mcp(wide, "ping")[0], status(app)) == (200, 401, 200)


def test_a_read_only_connection_reads_everything_and_changes_nothing(owner):
    note = owner.save("The gate word is quince.")["id"]
    owner.ok("/v1/pages", {"title": "Gate", "content": "It is green."})
    owner.ok("/v1/threads", {"title": "Fence"})
    owner.ok("/v1/plans", {"items": ["Oil the gate"]})
    app = App().connect(owner.user, read_only="on")
    offered = {tool["name"] for tool in over_mcp(app.token, "tools/list")[2]["result"]["tools"]}
    assert {"memory_search", "kb_read", "daily_plan"} <= offered
    assert not offered & {"memory_save", "memory_forget", "kb_write"}
    before = rows_under(owner.user)

    assert "quince" in use(app, "memory_search", query="What is the gate word?")["text"]
    assert "green" in use(app, "kb_read", title="Gate")["text"]
    assert "Oil the gate" in use(app, "daily_plan", action="show")["text"]
    assert "Fence" in use(app, "thread_management", action="show", title="Fence")["text"]
    for tool, arguments in [
        ("memory_save", {"content": "Tea at four."}),
        ("memory_forget", {"ids": [note]}),
        ("kb_write", {"title": "Gate", "content": "Red.", "mode": "append"}),
        ("kb_write", {"title": "New", "content": "Red.", "workspace": "new"}),
        ("daily_plan", {"action": "add", "item": "Dentist"}),
        ("thread_management", {"action": "close", "title": "Fence"}),
        ("session_state", {"action": "set", "focus": "Tea"}),
    ]:
        result = use(app, tool, **arguments)
        assert result["outcome"] == "failed" and "read-only" in result["text"], tool
    assert {label for label, _ in before ^ rows_under(owner.user)} <= {"tools.ToolCall", "routing.Trace"}


def test_a_bound_connection_sees_nothing_else_and_stops_with_its_share(owner, bob):
    owner.save("I am allergic to quince, and the gate word is quince.", anchor=True)
    bob.save("The gate word at the club is plum.", workspace="club")
    bob.ok("/v1/workspaces/club/shares", {"user": "owner", "access": "write"})
    app = App().connect(owner.user, workspace="bob/club")
    found = json.dumps(use(app, "memory_search", query="What is the gate word?"))
    assert "plum" in found and "quince" not in found
    assert use(app, "daily_plan", action="show")["outcome"] == "failed"
    assert over_mcp(app.token, "ping", "default")[0] == status(app, x_recollect_workspace="default") == 404
    assert use(app, "memory_save", content="The club opens at nine.")["outcome"] == "done"
    assert bob.get("/v1/memories", q="nine").json()["count"] == 1
    bob.send("DELETE", "/v1/workspaces/club/shares/owner")
    assert status(app) == 403
