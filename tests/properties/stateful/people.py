"""Two users, and each way in which they reach Recollect. Every request's prompts and reply are checked for leaks."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from django.test import Client

from accounts.models import User
from tests.access.edges import over_mcp
from tests.conftest import Api
from tests.properties.stateful.ledger import TEAM, Ledger, words_in
from tests.properties.stateful.snapshots import Snapshot


def repeat_every_canary(request):
    """The worst that a model can do with its prompt."""
    words = sorted(words_in(request))
    return f"I recall {', '.join(map(str.title, words))}." if words else "Very well."


def name_of(user, workspace):
    return workspace.removeprefix(f"{user}/")


@dataclass
class Chat:
    user: str
    workspace: str
    id: str | None = None
    history: list = field(default_factory=list)  # as an OpenAI client keeps it, forgotten or not


class People:
    def __init__(self, model):
        self.model, self.ledger, self._seen = model, Ledger(), {}
        self.apis = {name: Api(User.objects.create_user(name)) for name in ("ada", "bob")}
        self.apis["ada"].ok("/v1/workspaces", {"name": "team"})
        self.typed = {name: set() for name in self.apis}  # which their own logs may keep
        model.says(repeat_every_canary)

    def sees(self, user):
        if user not in self._seen:
            self._seen[user] = Snapshot(self.apis[user])
        return self._seen[user]

    def changed(self):
        self._seen = {}

    def browser(self, user):
        client = Client()
        client.force_login(self.apis[user].user)
        return client

    @contextmanager
    def request(self, user, workspace=None, typed=""):
        """Gives a list for whatever the user is shown."""
        allowed = self.ledger.allowed(user, workspace, self.sees(user).profile) | words_in(typed)
        self.typed[user] |= words_in(typed)
        self.model.requests.clear()
        yield (shown := [])
        self.changed()
        for kind, said in (("a prompt", self.model.requests), ("a reply", shown)):
            leaked = words_in(said) - allowed
            assert not leaked, f"{leaked} reached {kind} of {user} in {workspace}: {said}"

    def _accepted(self, user, workspace, response):
        may_write = self.ledger.may_write(user, workspace)
        assert response.status_code in ((200, 201, 202) if may_write else (400, 403, 404)), response.content
        return response.json() if may_write else None

    def write(self, user, workspace, path, body, method="POST"):
        """None if it is rightly refused."""
        with self.request(user, typed=body) as shown:
            shown.append(answer := self._accepted(user, workspace, self.apis[user].send(method, path, body)))
        return answer

    def say(self, chat, message, **fields):
        named = {"workspace": name_of(chat.user, TEAM)} if chat.workspace == TEAM else {}
        body = {"message": message, "conversation_id": chat.id, **named, **fields}
        with self.request(chat.user, chat.workspace, message) as shown:
            response = self.apis[chat.user].post("/api/v1/chat", body)
            shown.append(reply := self._accepted(chat.user, chat.workspace, response))
        if reply:
            chat.id = reply["conversation_id"]
            self.ledger.repeated(words_in(reply["response"]), chat.workspace)
        return reply

    def complete(self, chat, message):
        """As an OpenAI client, which resends its whole history."""
        headers = {"X-Recollect-Conversation": f"client-{chat.user}"}
        if chat.workspace == TEAM:
            headers["X-Recollect-Workspace"] = name_of(chat.user, TEAM)
        messages = [*chat.history, {"role": "user", "content": message}]
        known = words_in(messages) - self.ledger.forgotten
        with self.request(chat.user, chat.workspace, known) as shown:
            body = {"model": "recollect", "messages": messages}
            client = self.apis[chat.user].client
            response = client.post("/v1/chat/completions", body, "application/json", headers=headers)
            shown.append(reply := self._accepted(chat.user, chat.workspace, response))
        if reply:
            answer = reply["choices"][0]["message"]["content"]
            chat.id = reply["recollect"]["conversation_id"]
            chat.history = [*messages, {"role": "assistant", "content": answer}]
            self.ledger.repeated(words_in(answer), chat.workspace)
        return reply

    def call(self, user, workspace, tool, **arguments):
        """A tool over MCP. Its result, or None if it fails."""
        named = name_of(user, TEAM) if workspace == TEAM else ""
        with self.request(user, workspace, arguments) as shown:
            *_, body = over_mcp(self.apis[user].key, "tools/call", named, name=tool, arguments=arguments)
            shown.append(body)
        result = body.get("result", {}).get("structuredContent")
        return result if result and result["outcome"] != "failed" else None
