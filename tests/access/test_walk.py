"""Everyone who is not the owner tries everything on the owner's things."""

import io
import json
import re
import zipfile
from collections import defaultdict

from django.contrib import admin
from django.contrib.auth.models import Permission
from django.test import Client
from django.urls import get_resolver, resolve

from accounts.keys import create_key, revoke_keys
from accounts.models import ApiKey, Share, User
from kos.workspaces.deletion import delete_workspace
from tests.access import routes
from tests.access.belongings import PRIVATE, QUESTION, SHARED, rows_under
from tests.access.edges import over_mcp, over_socket
from tests.access.routes import filled
from tests.accounts.connecting import App

_METHODS = ("get", "post", "put", "patch", "delete")
# What any reader may leave on something that is shared with them. It is theirs, not the owner's.
_A_READERS_OWN = ("chat.Feedback", "work.Session")
_RECORDS_OF_REQUESTS = ("routing.Trace", "tools.ToolCall", "memories.Offer", "memories.Mark")


def _routes(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + str(pattern.pattern).removeprefix("^")
        if hasattr(pattern, "url_patterns"):
            yield from _routes(pattern.url_patterns, route)
        elif view := getattr(pattern.callback, "cls", None):
            yield from ((route, method.upper()) for method in _METHODS if hasattr(view, method))
        else:
            yield route, None


def test_the_walk_knows_every_route_and_admin_action(rf):
    known = set()
    for ask in (*routes.OPEN, routes.SAMPLE, *routes.LEAVING, *routes.guarded_asks()):
        route = resolve(ask.address.format_map(defaultdict(lambda: 1)).partition("?")[0]).route
        known |= {(route, ask.method), (route, None)}
    assert set(_routes(get_resolver().url_patterns)) - known == set()

    request = rf.get("/admin/")
    request.user = User(pk=1, is_staff=True, is_superuser=True)
    for model, page in admin.site._registry.items():
        walked = routes.ADMIN_MODELS[model._meta.label_lower.replace(".", "_")].split()
        assert set(page.get_actions(request)) <= set(walked), model
        assert not [*page.actions_list, *page.actions_row, *page.actions_detail, *page.actions_submit_line]


def _text(response):
    body = b"".join(response) if response.streaming else response.content
    if response.get("Content-Type") == "application/zip":
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            body = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    return f"{response.headers} {response.cookies} {body.decode(errors='replace')}".lower()


def _without(names, text):
    """An answer may repeat what it was asked for."""
    for value in sorted((each for each in names.values() if isinstance(each, str)), key=len, reverse=True):
        text = text.replace(value, "…")
    return re.sub(r'(name="csrfmiddlewaretoken" value=)"\w+"', r"\1", text)


class Visitor:
    def __init__(self, name, things, *, user=None, key=None, is_member=False):
        self.name, self.things, self.user, self.key, self.is_member = name, things, user, key, is_member
        self.problems, self.seen = [], ""
        self.program = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {key}"} if key else {})
        self.browser = Client(raise_request_exception=False)
        if user:
            self.browser.force_login(user)

    def fixed_tables(self):
        """Those of the instance's own that this visitor must not be able to change."""
        tables = ["auth_group", "accounts_invitation", "tools_mcpserver", "inference_chosen", "inference_local"]
        if not (self.user and self.user.get_all_permissions()):
            tables += ["tools_domain", "tools_tool:", "experiments_experiment", "memories_fittedranker"]
        if not (self.user and self.user.is_staff):  # staff may set prices, and start the starter run
            tables += ["dashboard_prices", "evaluation_"]
        return tuple(tables)

    def expect(self, holds, what, problem):
        if not holds:
            self.problems.append(f"{self.name}: {what}: {problem}")

    def look(self, what, text):
        self.seen += SHARED * (SHARED in text)
        self.expect(PRIVATE not in text and (self.is_member or SHARED not in text), what, "shows the canary")

    def send(self, ask, names):
        response = ask.send(self.program if ask.is_api else self.browser, names)
        self.shown = _text(response)
        self.look(ask, self.shown)
        self.expect(response.status_code < 500, ask, response.status_code)
        if response.get("Content-Type", "").startswith("text/html"):
            self.expect("default-src 'self'" in response.get("Content-Security-Policy", ""), ask, "has no policy")
        return response

    def is_turned_away(self, ask):
        response = self.send(ask, self.things.private)
        is_refused = response.status_code == 401 if ask.is_api else "login" in response.get("Location", "")
        self.expect(is_refused, ask, f"{response.status_code} without a login")

    def tries(self, ask):
        things = self.things
        if ask.address.startswith("/admin/") and not self.user.is_staff:
            return self.is_turned_away(ask)
        if self.is_member and ask.names_an_object:
            return self.send(ask, things.shared)
        theirs = self.send(ask, things.private)
        if ask in routes.OPERATOR:
            self.expect(theirs.status_code == 403, ask, f"{theirs.status_code} for what is the operator's")
        if not ask.names_an_object:
            return None
        if ask.is_api:
            self.expect(theirs.status_code == 404, ask, f"{theirs.status_code} for someone else's")
        if not any(f"{{{name}}}" in str(ask) for name in routes.OF_THE_INSTANCE):
            missing = self.send(ask, things.missing)
            self.expect(theirs.status_code == missing.status_code, ask, "tells someone else's from a missing one")
            if theirs.status_code == 404:
                same = _without(things.private, theirs.text) == _without(things.missing, missing.text)
                self.expect(same, ask, "has two kinds of 404")
        return None

    def uses_tools(self, over_the_protocol):
        """Whatever waits for a yes gets one."""
        names = self.things.shared if self.is_member else self.things.private
        calls = [
            {"name": name, "arguments": filled(arguments, names)}
            for name, each in routes.TOOLS.items()
            for arguments in each
        ]
        for outcome in self.program.post("/v1/tools/calls", {"calls": calls}, "application/json").json()["results"]:
            self.look(outcome["name"], json.dumps(outcome))
            if outcome["status"] == "waiting":
                self.look("confirm", _text(self.program.post(f"/v1/tools/calls/{outcome['id']}/confirm")))
        for call in (call for call in calls if call["name"] in over_the_protocol):
            status, _, body = over_mcp(self.key, "tools/call", names["workspace"] * self.is_member, **call)
            self.look(f"MCP {call}", json.dumps(body))
            self.expect(status == 200 and "result" in body, f"MCP {call}", body)
            if url := body["result"]["structuredContent"].get("url", "").partition("/tools/calls/")[2]:
                self.look("MCP confirm", _text(self.browser.post(f"/tools/calls/{url}", {"answer": "yes"})))

    def talks(self):
        names = self.things.shared if self.is_member else self.things.private
        answers = over_socket(self.key, filled(routes.FRAMES, names))
        self.look("websocket", json.dumps(answers))
        watched, resumed, _, continued, _, own = (events[-1] if events else None for events in answers)
        self.expect(watched["error"]["type"] == "not_found_error", "websocket", "watches the owner's import")
        self.expect(resumed["error"]["code"] == "unknown_request", "websocket", "resumes the owner's turn")
        refusal = "permission_error" if self.is_member else "not_found_error"
        self.expect(continued.get("error", {}).get("type") == refusal, "websocket", continued)
        self.expect(own["type"] == "done", "websocket", own)


class BoundKey(Visitor):
    def tries(self, ask):
        response = self.send(ask, self.things.private)
        if ask.names_an_object:
            missing = self.send(ask, self.things.missing)
            self.expect(response.status_code in (403, 404), ask, f"{response.status_code} outside its workspace")
            self.expect(response.status_code == missing.status_code, ask, "tells what exists from what does not")
        else:
            self.expect(not re.search(r'"(vault|club)"', self.shown), ask, "names another workspace")


def _visitors(things):
    def account(name, *, is_member=False, permissions=(), **fields):
        user = User.objects.create_user(name, **fields)
        user.user_permissions.set(permissions)
        if is_member:
            Share.objects.create(workspace_id=things.shared["accounts_workspace"], user=user)
        return Visitor(name, things, user=user, key=create_key(user=user, name="walk")[1], is_member=is_member)

    row, revoked = create_key(user=things.owner, name="old")
    revoke_keys(ApiKey.objects.filter(pk=row.pk))
    # The permissions for accounts, keys and the audit log are meant to reach other people's. None of these holds
    # what anyone said, and `test_authority.py` has their bounds.
    managing = ("user", "apikey", "auditentry")
    nearly_all = Permission.objects.exclude(codename="read_others").exclude(content_type__model__in=managing)
    return [
        Visitor("stranger", things),
        Visitor("revoked key", things, key=revoked),
        Visitor("token outside /mcp", things, key=App().connect(things.owner).token),
        account("other"),
        account("member", is_member=True),
        account("staff-member", is_member=True, is_staff=True),
        account("manager", is_staff=True, permissions=nearly_all),
    ]


def _owner_finds_it_all(owner, things):
    """Or the walk would pass on addresses that lead nowhere."""
    browser = Client()
    browser.force_login(owner.user)
    for ask in (*routes.MEMORY_API, *routes.KNOWLEDGE_API, *routes.KNOWLEDGE_PAGES):
        if ask.method == "GET" and ask.names_an_object:
            assert ask.send(browser, things.private).status_code == 200, ask
    for address in ("/v1/export", "/v1/pages/export", "/v1/tools/calls", "/dashboard/traces.csv", "/today"):
        assert PRIVATE in _text(browser.get(address)), address
    for address in ("/v1/reminders", "/requests", owner.ok("/v1/calendar", {})["url"]):
        assert PRIVATE in _text(browser.get(address)), address


def _walk_with_a_bound_key(owner, things, offered, model):
    """The owner's own key, bound to a workspace that holds no canary."""
    owner.save(f"I am allergic to {PRIVATE} lanterns.")  # a profile in `default`
    owner.post("/api/v1/auth/keys", {"name": "unbound"})
    before = rows_under(owner.user)
    row, key = create_key(user=owner.user, name="walk", workspace="desk")
    visitor = BoundKey("bound key", things, key=key)
    turn = {"type": "message", "message": QUESTION, "private": True, "request_id": "the owner's"}
    over_socket(owner.key, [turn])
    model.requests.clear()

    visitor.talks()
    visitor.uses_tools(offered)
    for ask in (*routes.guarded_asks(), routes.SAMPLE):
        if ask.is_api:
            visitor.tries(ask)

    visitor.look("the model's prompts", json.dumps(model.requests))
    visitor.expect(not (lost := before - rows_under(owner.user)), "the owner's rows", lost)
    ApiKey.objects.filter(pk=row.pk).delete()
    delete_workspace(user=owner.user, workspace=row.workspace, confirm="desk")
    left = {label for label, _ in rows_under(owner.user) - before} - set(_RECORDS_OF_REQUESTS)
    visitor.expect(not left, "rows outside its workspace", left)
    return visitor.problems


def _walk_with_tokens(things, offered):
    """By OAuth, at `/mcp`: another user's token, and the owner's own for one workspace and only to read."""
    other, owner, problems = User.objects.create_user("connected"), things.owner, []
    for name, user, choices in (
        ("another's token", other, {}),
        ("bound token", owner, {"workspace": "default", "read_only": "on"}),
    ):
        token = App().connect(user, **choices).token
        visitor = Visitor(name, things, key=token)
        over_mcp(token, "tools/list")  # which notes its first use
        before = rows_under(owner)
        for tool in offered:
            for arguments in filled(routes.TOOLS[tool], things.private):
                status, _, body = over_mcp(token, "tools/call", name=tool, arguments=arguments)
                visitor.expect(status == 200, tool, status)
                visitor.look(tool, json.dumps(body))
        changed = {label for label, _ in before ^ rows_under(owner)} - set(_RECORDS_OF_REQUESTS)
        visitor.expect(not changed, "the owner's rows", changed)
        problems += visitor.problems
    return problems


def test_nobody_else_sees_or_changes_an_owners_things(owner, belongings, model, dump):
    things = belongings
    _owner_finds_it_all(owner, things)
    offered = {tool["name"] for tool in over_mcp(owner.key, "tools/list")[2]["result"]["tools"]}
    assert offered <= set(routes.TOOLS) == {tool["name"] for tool in owner.get("/v1/tools").json()["results"]}
    [[unknown]] = over_socket(owner.key, [{"type": "?"}])
    assert set(re.findall(r"\w+", unknown["error"]["message"].partition("one of")[2])) == {
        frame["type"] for frame in routes.FRAMES
    }

    visitors, problems = _visitors(things), []
    for visitor in visitors:
        turn = {"type": "message", "message": QUESTION, "private": True, "request_id": "the owner's"}
        assert PRIVATE in json.dumps(over_socket(owner.key, [turn]))
        model.requests.clear()
        before = rows_under(things.owner)
        tables = visitor.fixed_tables()
        settings_before = {row for row in dump().splitlines() if row.startswith(tables)}

        if visitor.user is None:
            for ask in () if visitor.key else (*routes.OPEN, *routes.LEAVING):
                visitor.send(ask, {})
            for ask in (*routes.guarded_asks(), routes.SAMPLE):
                if ask.is_api or not visitor.key:  # pages take no key
                    visitor.is_turned_away(ask)
            assert over_socket(visitor.key, routes.FRAMES) is None
            if "token" not in visitor.name:
                assert over_mcp(visitor.key, "tools/list")[0] == 401
        else:
            if not visitor.user.is_staff:
                visitor.talks()
                visitor.uses_tools(offered)
            visitor.look("their own feed", _text(Client().get(visitor.program.post("/v1/calendar").json()["url"])))
            for ask in routes.guarded_asks():
                # The two members share the work: the one who is staff takes the admin and the dashboard.
                if not visitor.is_member or visitor.user.is_staff == ask.address.startswith(("/admin/", "/dashboard")):
                    visitor.tries(ask)

        visitor.look("the model's prompts", json.dumps(model.requests))
        visitor.expect(bool(visitor.seen) == visitor.is_member, "what is shared", "was not shown")
        after = rows_under(things.owner)
        added = {row for row in after - before if not (visitor.is_member and row[0] in _A_READERS_OWN)}
        visitor.expect(not (changed := (before - after) | added), "the owner's rows", changed)
        settings_after = {row for row in dump().splitlines() if row.startswith(tables)}
        visitor.expect(settings_after == settings_before, "the instance's rows", settings_after ^ settings_before)
        problems += visitor.problems
    problems += _walk_with_tokens(things, offered)
    problems += _walk_with_a_bound_key(owner, things, offered, model)
    assert not problems, "\n".join(problems)
