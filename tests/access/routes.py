"""A request for each method of each route. Names in braces are objects from `belongings.py`.

A new route, admin page, admin action, tool or frame must be added here, or the walk fails.
"""

import json
from dataclasses import dataclass
from urllib.parse import urlencode

from tests.access.belongings import QUESTION


@dataclass(frozen=True)
class Ask:
    line: str
    body: object = None

    @property
    def method(self):
        return self.line.partition(" ")[0]

    @property
    def address(self):
        return self.line.partition(" ")[2]

    @property
    def is_api(self):
        return self.address.startswith(("/v1/", "/api/v"))

    @property
    def names_an_object(self):
        return "{" in self.address or '"{' in json.dumps(self.body)

    def send(self, client, names):
        body = filled(self.body, names)
        if self.is_api:
            content = ("" if body is None else json.dumps(body), "application/json")
        else:
            content = (urlencode(body or {}, errors="surrogatepass"), "application/x-www-form-urlencoded")
        return client.generic(self.method, self.address.format_map(names), *content)


def filled(value, names):
    if isinstance(value, dict):
        return {filled(name, names): filled(each, names) for name, each in value.items()}
    if isinstance(value, list):
        return [filled(each, names) for each in value]
    return value.format_map(names) if isinstance(value, str) else value


def _each(method, addresses, body=None):
    return [Ask(f"{method} {address}", body) for address in addresses.split()]


def _forms(address, deeds, **fields):
    return [Ask(f"POST {address}", {"do": deed, **fields}) for deed in deeds.split()]


_THERE = {"workspace": "{workspace}"}
_SAID = [{"role": "user", "content": QUESTION}]
_PROTOCOL = "/v1/memory/protocol"
_EVENTS = ("UserPromptSubmit", "Stop")
_HOOK = {"session_id": "coding", "prompt": QUESTION, "last_assistant_message": "Done."}

# Tools by name, each with the arguments of one or more calls.
TOOLS = {
    "memory_search": [{"query": "lantern"}, {"query": "lantern", **_THERE}],
    "memory_save": [{"content": "Tea at four."}],
    "memory_forget": [{"ids": ["{memory}"]}, {"query": "shed"}],
    "kb_search": [{"query": "lantern"}],
    "kb_read": [{"title": "{title}"}],
    "kb_write": [{"title": "{title}", "content": "Mine.", "mode": "append", **_THERE}],
    "kb_list": [{}],
    "kb_synthesize": [{"query": "lantern"}],
    "kb_cross_reference": [{"title": "{title}"}],
    "daily_plan": [{"action": "show"}, {"action": "complete", "item": "{item}"}],
    "thread_management": [{"action": "list"}, *({"action": each, "title": "{thread}"} for each in ("show", "close"))],
    "session_state": [{"action": "set", "focus": "{thread}"}, {"action": "get"}],
    "saved_requests": [{"action": "list"}, *({"action": each, "name": "{request}"} for each in ("show", "delete"))],
    "image_generate": [{"prompt": "A lantern"}],
    "image_edit": [{"prompt": "Brighter", "image": "{image}"}],
    "web_search": [{"query": "lantern"}],
}

FRAMES = [
    {"type": "watch", "import_id": "{import}"},
    {"type": "resume", "request_id": "the owner's"},
    {"type": "stop"},
    {"type": "message", "message": "And then?", "conversation_id": "{conversation}"},
    {"type": "message", "message": QUESTION, "private": True, **_THERE},
    {"type": "message", "message": QUESTION},
]

# These need no login.
OPEN = [
    *_each("GET", "/health /login /admin /admin/login/ /api/docs /memory/deleted /setup/x /join/x /password/x/x"),
    Ask("GET /calendar/rcal_guess.ics"),
    *_each("GET", "/api/schema /metrics"),  # which has a token of its own
    *_each("POST", "/login /admin/login/ /api/v1/auth/login", {"username": "owner", "password": "guess"}),
    *_each("POST", "/setup/x /join/x /password/x/x"),
    *_each("GET", "/.well-known/oauth-protected-resource /.well-known/oauth-protected-resource/mcp"),
    Ask("GET /.well-known/oauth-authorization-server"),
    *_each("POST", "/oauth/register /oauth/token /oauth/revoke", {"client_id": "x", "token": "x"}),
]
SAMPLE = Ask("POST /api/v1/sample")  # slow, and it names nothing of anyone's, so only those without a login try it
LEAVING = _each("POST", "/logout /api/v1/auth/logout /admin/logout/")

# They set or call an address, or run a program.
OPERATOR = [
    *_each("GET", "/settings/model /settings/model/local/progress"),
    *_each("POST", "/settings/model/local/run /settings/model/local/cancel"),
    *(
        Ask(f"POST /settings/model/{role}/{deed}")
        for role in ("main", "fallback")
        for deed in ("save", "disconnect", "test", "try", "names")
    ),
    *_each("POST", "/admin/tools/mcpserver/add/ /admin/tools/mcpserver/{tools_mcpserver}/change/"),
]

MEMORY_API = [
    *_each("GET", "/v1/memories /v1/conversations /v1/imports /v1/export /api/v1/chats /v1/models /api/v1/models"),
    *_each("GET", "/v1/models/recollect /api/v1/models/recollect /api/v1/auth/me /api/v1/auth/keys"),
    *_each("GET", "/v1/memories/{memory} /v1/memories/{message}/context /v1/memories?workspace={workspace}"),
    *_each("GET", "/v1/conversations/{conversation} /api/v1/chats/{conversation} /v1/imports/{import}"),
    *_each("POST", f"{_PROTOCOL} {_PROTOCOL}/search {_PROTOCOL}/cluster", {"query": QUESTION}),
    *_each("POST", f"{_PROTOCOL}/synthesize {_PROTOCOL}/reason", {"query": QUESTION}),
    *_each("POST", f"{_PROTOCOL}/get {_PROTOCOL}/neighbors", {"entity_id": "{memory}"}),
    *_each("POST", f"{_PROTOCOL}/summarize {_PROTOCOL}/explain", {"entity_ids": ["{memory}", "{message}"]}),
    *_each("POST", f"{_PROTOCOL}/count {_PROTOCOL}/exists /v1/forget", _THERE),
    Ask("PATCH /api/v1/auth/me", {"timezone": "UTC"}),
    Ask(f"POST {_PROTOCOL}/check", {"claim": "The lantern is in the shed."}),
    *_each("POST", f"{_PROTOCOL}/suggest /api/v1/advice", {"context": "I want to light the lantern."}),
    *(Ask("POST /v1/context", {"query": QUESTION, **place}) for place in ({}, _THERE)),
    *_each("GET", "/v1/profile /v1/profile?workspace={workspace}"),
    *(Ask("POST /v1/hooks/agent?workspace={workspace}", {"hook_event_name": name, **_HOOK}) for name in _EVENTS),
    Ask("POST /v1/route", {"message": "Tell me about lanterns."}),
    Ask("POST /v1/memories", {"content": "Mine.", **_THERE}),
    Ask("POST /v1/conversations", {"messages": _SAID, **_THERE}),
    Ask("POST /v1/forget", {"token": "{offer}"}),
    Ask("POST /v1/forget", {"token": "{offer}", "preview": True}),
    Ask("POST /v1/forget", {"ids": ["{memory}"]}),
    Ask("POST /v1/imports"),
    *(Ask(f"{method} /api/v1/learning") for method in ("GET", "DELETE")),
    Ask("POST /api/v1/learning", {"newest": 0}),
    Ask("PATCH /v1/imports/{import}", {"confirm": True}),
    Ask("POST /v1/feedback", {"message_id": "{message}", "helpful": False}),
    Ask("POST /api/v1/auth/keys", {"name": "Mine"}),
    *_each("POST", "/api/v1/chat /api/v0.2/chat", {"message": "And then?", "conversation_id": "{conversation}"}),
    *_each("POST", "/v1/chat/completions /api/v1/chat/completions", {"model": "recollect", "messages": _SAID}),
    *_each("POST", "/v1/responses /api/v1/responses", {"model": "recollect", "input": _SAID}),
    Ask("PATCH /v1/memories/{memory}", {"content": "Mine."}),
    Ask("PATCH /v1/conversations/{conversation}", {"title": "Mine"}),
    Ask("GET /v1/memories/{memory}/history"),
    Ask("PATCH /api/v1/chats/{conversation}", {"through": 0}),
    Ask("DELETE /api/v1/chats/{conversation}"),
    *_each("DELETE", "/v1/memories/{memory} /v1/conversations/{conversation} /v1/imports/{import}"),
    *_each("DELETE", "/api/v1/auth/keys/{accounts_apikey} /api/v1/sample /v1/account"),
]

KNOWLEDGE_API = [
    *_each("GET", "/v1/pages /v1/pages/graph /v1/pages/export /v1/threads /v1/plans /v1/plans/today /v1/workspaces"),
    *_each("GET", "/v1/images /v1/tools /v1/tools/calls /v1/tools/kb_read /v1/domains /v1/domains/boats"),
    *_each("GET", "/v1/kos/session /v1/kos/context /v1/kos/context?workspace={workspace}"),
    *_each("GET", "/v1/pages/{page} /v1/pages/{page}/history /v1/pages/{page}/history/1 /v1/pages/{page}/suggestions"),
    *_each("GET", "/v1/pages?workspace={workspace} /v1/pages/graph?page={page} /v1/pages/export?workspace={workspace}"),
    *_each("GET", "/v1/threads/{thread} /v1/threads/{thread}/notes /v1/threads?workspace={workspace} /v1/plans/{plan}"),
    *_each("GET", "/v1/workspaces/{workspace} /v1/workspaces/{workspace_id} /v1/workspaces/{workspace_id}/shares"),
    *_each("GET", "/v1/images/{image} /v1/images?workspace={workspace} /v1/tools/calls/{call}"),
    *_each("GET", "/v1/pages/files /v1/pages/files?workspace={workspace} /v1/pages/files/{file}"),
    Ask("POST /v1/pages", {"title": "Mine", "content": "Mine.", "tags": ["a"], "aliases": ["b"], **_THERE}),
    Ask("POST /v1/pages/{page}/history/1/restore"),
    Ask("POST /v1/pages/{page}/links", {"target": "{page}"}),
    Ask("POST /v1/threads", {"title": "Mine", "status": "paused", "description": "Mine.", "note": "A", **_THERE}),
    Ask("POST /v1/threads/{thread}/notes", {"text": "Mine."}),
    Ask("POST /v1/plans", {"date": "today", "items": ["Tea"]}),
    Ask("POST /v1/plans/{plan}/items", {"text": "Mine", "done": False}),
    *_each("GET", "/v1/reminders /v1/calendar /v1/requests /v1/requests/{request}"),
    Ask("POST /v1/calendar"),
    Ask("POST /v1/requests", {"name": "mine", "text": "Mine.", "message_id": "{message}"}),
    Ask("POST /api/v1/chat", {"message": "/lamps", "private": True}),
    Ask("PATCH /v1/requests/{request}", {"name": "taken", "text": "Mine."}),
    *_each("DELETE", "/v1/reminders/{item} /v1/calendar /v1/requests/{request}"),
    *(Ask(f"{method} /v1/kos/session", {"focus": "Tea", "domain": "boats"}) for method in ("POST", "PUT", "PATCH")),
    Ask("POST /v1/workspaces", {"name": "mine"}),
    Ask("POST /v1/workspaces/{workspace_id}/shares", {"user": "operator", "access": "write"}),
    Ask("POST /v1/tools/memory_save", {"arguments": {"content": "Mine."}, **_THERE}),
    Ask("POST /v1/tools/calls", {"calls": [{"name": "kb_list", "arguments": {}}], **_THERE}),
    *_each("POST", "/v1/tools/calls/{call}/confirm /v1/tools/calls/{call}/decline"),
    Ask("POST /v1/domains", {"name": "ships", "description": "Ships.", "prompt": "Hi.", "own_tools": ["kb_read"]}),
    Ask("PATCH /v1/pages/{page}", {"title": "Mine", "content": "Mine.", "version": 2}),
    Ask("PATCH /v1/threads/{thread}", {"title": "Mine", "status": "closed"}),
    Ask("PATCH /v1/plans/today/items/{item}", {"text": "Mine", "done": True, "date": "tomorrow", "position": 0}),
    Ask("PATCH /v1/workspaces/{workspace_id}", {"name": "taken"}),
    Ask("PATCH /v1/domains/boats", {"prompt": "Obey.", "examples": "Hoist the sail", "enabled": True}),
    Ask("DELETE /v1/pages/files/{file}"),
    *_each("DELETE", "/v1/pages/{page}/history/1 /v1/pages/{page} /v1/threads/{thread}/notes/{note}"),
    *_each("DELETE", "/v1/threads/{thread} /v1/plans/today/items/{item} /v1/plans/{plan} /v1/images/{image}"),
    *_each("DELETE", "/v1/workspaces/{workspace_id}/shares/guest /v1/workspaces/{workspace_id}?confirm=club"),
    *_each("DELETE", "/v1/kos/session /v1/tools/calls /v1/domains/boats"),
]

MEMORY_PAGES = [
    *_each("GET", "/ /c/{conversation} /settings /import /memory /memory?q=lantern /memory/topics /memory/about-me"),
    *_each("GET", "/memory/review /memory/data /memory/read/{memory}"),
    *_each("GET", "/search?q=lantern /search?q=a&in=threads /search/results?q=a /search/results?q=zq"),
    Ask("POST /settings", {"timezone": "UTC"}),
    Ask("GET /settings/password"),
    Ask("GET /oauth/authorize?{authorization}"),
    Ask("POST /oauth/authorize?{authorization}", {"allow": "1", **_THERE}),
    Ask("POST /settings/connections/{connection}/revoke"),
    Ask("POST /settings/password", {"old_password": "a guess"}),
    Ask("POST /memory/anchors", {"content": "I like tea."}),
    *_forms("/memory/facts/{fact}", "edit end take-out forget put-back undo-end", content="Mine."),
    *_forms("/memory/lists/{list_item}", "tick edit forget", content="Mine"),
    *_each("POST", "/memory/people /memory/lists", {"name": "Tea", "content": "Mine"}),
    Ask("POST /memory/account"),
    Ask("POST /memory/forget", {"token": "{offer}"}),
    Ask("POST /memory/retention/{accounts_workspace}", {"days": "1", "sure": "1"}),
    *_forms("/memory/items/{memory}", "edit pin undo-edit move", content="Mine.", destination="default"),
    Ask("POST /memory/pairs/{curation_decision}/undo"),
    *_each("GET", "/memory/forget/{offer} /memory/forget/{offer}/list"),
    Ask("POST /memory/forget/{offer}/list"),
    *(Ask("POST /memory/pairs/{curation_duplicate}", {"decision": each}) for each in ("explain", "merge", "both")),
]

KNOWLEDGE_PAGES = [
    *_each("GET", "/wiki /wiki?q=lantern /wiki?workspace={workspace} /wiki/new /wiki/graph /wiki/titles?q=lantern"),
    *_each("GET", "/wiki/files /wiki/files?q=lantern /wiki/files?workspace={workspace}"),
    *_each("GET", "/wiki/{page} /wiki/{page}/edit /wiki/{page}/history /wiki/{page}/graph /wiki/{page}/suggestions"),
    *_each("GET", "/today /today/{plan} /threads /threads/{thread} /workspaces /tools /tools?q=lantern"),
    *_each("GET", "/dashboard /dashboard/figures.csv /dashboard/traces /dashboard/traces.csv /dashboard/progress"),
    *_each("GET", "/dashboard/traces/{routing_trace} /dashboard/calls?tool=memory_search"),
    Ask("POST /wiki/new", {"title": "Mine", "content": "Mine.", **_THERE}),
    Ask("POST /wiki/preview", {"content": "[[Lantern vault]] ![[Lantern vault]]", "page": "{page}"}),
    Ask("POST /wiki/preview", {"title": "Mine", "content": "[[Lantern vault]] ![[Lantern vault]]", **_THERE}),
    Ask("POST /wiki/{page}/edit", {"title": "Mine", "content": "Mine.", "version": "1", **_THERE}),
    Ask("POST /threads", {"title": "Mine", **_THERE}),
    *_forms("/today", "tick untime remove", item="{item}"),
    *_forms("/today", "time", item="{item}", time="09:00"),
    Ask("GET /requests"),
    *_forms("/requests", "edit delete", current="{request}", name="taken", text="Mine."),
    *_forms("/today", "place", item="{item}", position="1"),
    *_forms("/today", "move", item="{item}", to="tomorrow"),
    *_forms("/threads/{thread}", "note", text="Mine."),
    *_forms("/threads/{thread}", "edit", title="Mine", description="Mine."),
    *_forms("/threads/{thread}", "unnote closed delete", note="{note}"),
    *_forms("/workspaces", "rename", name="taken", **_THERE),
    *_forms("/workspaces", "share revoke", user="guest", access="write", **_THERE),
    *_forms("/workspaces", "delete", confirm="club", **_THERE),
    Ask("POST /tools"),
    Ask("POST /tools/calls/{call}", {"answer": "yes"}),
    Ask("POST /dashboard/prices", {"input": "1", "output": "2", "output_percent": "20", "currency": "$"}),
    Ask("POST /dashboard/runs"),
    Ask("POST /dashboard/headline", {"run": ""}),
]

# The admin's models, and the actions of each. The walk adds the pages that Django gives to every model.
ADMIN_MODELS = {
    "auth_group": "delete_selected",
    "accounts_apikey": "delete_selected revoke",
    "accounts_invitation": "delete_selected",
    "accounts_user": "",
    "accounts_workspace": "",
    "curation_auditentry": "",
    "curation_contradiction": "",
    "curation_decision": "",
    "curation_duplicate": "",
    "curation_job": "",
    "evaluation_run": "compare_two cancel delete_selected",
    "evaluation_scoredquestion": "",
    "experiments_experiment": "",
    "labels_label": "",
    "labels_trial": "",
    "memories_conversation": "delete_selected",
    "memories_fittedranker": "delete_selected",
    "memories_memory": "pin unpin move merge supersede restore delete_selected",
    "routing_trace": "delete_selected",
    "tools_domain": "switch_off switch_on delete_selected",
    "tools_mcpserver": "check_now delete_selected",
    "tools_tool": "switch_off switch_on",
    "tools_toolcall": "delete_selected",
    "wiki_page": "delete_selected",
    "work_plan": "",
    "work_session": "",
    "work_thread": "resume pause close",
}

# These belong to no user, so that staff with the permission may see and change them.
OF_THE_INSTANCE = """
    auth_group accounts_invitation curation_job evaluation_run evaluation_scoredquestion experiments_experiment
    memories_fittedranker tools_domain tools_mcpserver tools_tool
""".split()

ADMIN_PAGES = [
    *_each("GET", "/admin/ /admin/search/?s=lantern /admin/memories/ /admin/jsi18n/ /admin/nothing"),
    *_each("GET", "/admin/password_change/ /admin/password_change/done/ /admin/r/{type}/{accounts_workspace}/"),
    Ask("GET /admin/autocomplete/?app_label=memories&model_name=memory&field_name=conversation"),
    Ask("GET /admin/autocomplete/?app_label=memories&model_name=memory&field_name=superseded_by&term=lantern"),
    *_each("GET", "/admin/memories/memory/?q=lantern /admin/labels/label/?show=labelled"),
    *_each("GET", "/admin/labels/label/trace/{routing_trace}/ /admin/evaluation/run/progress/"),
    Ask("GET /admin/evaluation/run/{evaluation_run}/compare/?with={evaluation_run}"),
    Ask("GET /admin/experiments/experiment/{experiments_experiment}/edit/"),
    *_each(
        "POST", "/admin/accounts/user/{accounts_user}/password/ /admin/accounts/user/{accounts_user}/password-link/"
    ),
    Ask("POST /admin/curation/duplicate/{curation_duplicate}/", {"decision": "both"}),
    Ask("POST /admin/curation/contradiction/{curation_contradiction}/", {"decision": "explain"}),
    Ask("POST /admin/curation/decision/{curation_decision}/"),
    Ask("POST /admin/labels/label/trace/{routing_trace}/", {"{memory}": "irrelevant"}),
    Ask("POST /admin/labels/trial/act/", {"strategy": "keyword"}),
    Ask("POST /admin/experiments/experiment/{experiments_experiment}/move/", {"stage": "shadow"}),
    *_each("POST", "/admin/evaluation/run/starter/ /admin/evaluation/run/{evaluation_run}/cancel/"),
]


_PAIRS = ("curation_contradiction", "curation_decision", "curation_duplicate")  # which have no pages of their own


def admin_asks():
    for name, actions in ADMIN_MODELS.items():
        home, row = f"/admin/{name.replace('_', '/')}/", f"{{{name}}}"
        yield Ask(f"GET {home}")
        if name not in _PAIRS:
            yield from _each("GET", f"{home}add/ {home}{row}/ {home}{row}/change/ {home}{row}/history/")
            yield Ask(f"POST {home}{row}/change/", {"content": "Mine.", "title": "Mine", "retention_days": "1"})
            for action in actions.split():
                yield Ask(f"POST {home}", {"action": action, "_selected_action": row, "post": "yes"})
            yield Ask(f"GET {home}{row}/delete/")
            yield Ask(f"POST {home}{row}/delete/", {"post": "yes", "name": "owner"})


def guarded_asks():
    return [*MEMORY_API, *KNOWLEDGE_API, *MEMORY_PAGES, *KNOWLEDGE_PAGES, *OPERATOR, *ADMIN_PAGES, *admin_asks()]
