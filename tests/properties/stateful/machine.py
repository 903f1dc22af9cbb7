"""The steps that two users take in any order, and what must hold after each."""

import sys

from django.db import connection
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from procrastinate.contrib.django import app

from accounts.models import User
from tests.conftest import Api
from tests.emptying import empty_database
from tests.properties.stateful import previews
from tests.properties.stateful.ledger import TEAM, words_in
from tests.properties.stateful.people import Chat, People, name_of, repeat_every_canary
from tests.properties.stateful.snapshots import Snapshot
from tests.scripted_model import failure
from tests.transfer import importing

SEATS = {"ada": ("ada", "ada/default"), "ada in team": ("ada", TEAM), "bob": ("bob", "bob/default")}
SEATS["bob in team"] = ("bob", TEAM)
SAYINGS = {
    "message": "{text}",
    "note": "Remember that my {subject} is called {name}.",
    "plan": "Add {subject} {name} to today's plan",
    "thread": "Start a thread called {subject} {name}",
}
QUESTIONS = [
    "What is my {} called?",
    "Write a short poem about my {}.",
    "Summarize my notes on my {}.",
    "What's on my plan?",
    "List my threads",
]
PAGES = "/memory /memory/about-me /memory/review /wiki /today /threads /tools /dashboard/traces /v1/kos/context".split()

seats, picks = st.sampled_from(list(SEATS)), st.integers(0, 7)


def pick(things, number):
    """0 is the newest."""
    return things[-1 - number % len(things)] if things else None


def saying(fact):
    return SAYINGS[fact.kind].format(text=fact.text, subject=fact.subject, name=fact.word.title())


_STEPS = []


def step(weight, *arguments):
    """Hypothesis switches most rules off in each example, which suits thousands of examples but not a few slow ones.

    So one rule draws from all the steps.
    """

    def register(method):
        _STEPS.extend([(method.__name__, *arguments)] * weight)
        return method

    return register


@st.composite
def steps(draw):
    name, *arguments = _STEPS[draw(st.integers(0, len(_STEPS) - 1))]
    return name, *map(draw, arguments)


class TwoUsers(RuleBasedStateMachine):
    def __init__(self, model):
        super().__init__()
        empty_database(None)
        self.people, self.taken = People(model), []
        self.ledger, self.chats = self.people.ledger, []
        self.clients = {seat: Chat(*SEATS[seat]) for seat in SEATS}

    def chat_for(self, seat, is_new=False):
        alive = {chat["id"] for chat in self.people.sees(SEATS[seat][0]).chats}
        own = [chat for chat in self.chats if (chat.user, chat.workspace) == SEATS[seat] and chat.id in alive]
        if is_new or not own:
            self.chats.append(Chat(*SEATS[seat]))
        return self.chats[-1] if is_new or not own else own[-1]

    def earlier_message(self, number):
        """A chat, and one of its user's messages on the branch shown."""
        found = []
        for chat in self.chats:
            if chat.id and self.ledger.may_write(chat.user, chat.workspace):
                shown = self.people.apis[chat.user].get(f"/api/v1/chats/{chat.id}").json().get("messages", [])
                found += [(chat, each) for each in shown if each["role"] == "user"]
        return pick(found, number) or (None, None)

    def tell(self, chat, fact, **fields):
        if self.people.say(chat, saying(fact), **fields):
            fact.chat = chat.id
            self.ledger.acknowledge(fact)

    @initialize(access=st.sampled_from(["write", "read", None]))
    def begin(self, access):
        self.share(access)
        self.tell_in_chat("ada", "note", is_new=True)
        self.tell_in_chat("ada in team", "message", is_new=True)
        self.save("bob", "rest note")

    @rule(step=steps())
    def take(self, step):
        name, *arguments = step
        if self.taken[-2:] != [step, step]:  # Hypothesis's simplest example is one step over and over
            self.taken.append(step)
            getattr(self, name)(*arguments)

    @step(4, seats, st.sampled_from(list(SAYINGS)), st.booleans())
    def tell_in_chat(self, seat, kind, is_new):
        self.tell(self.chat_for(seat, is_new), self.ledger.new_fact(kind, *SEATS[seat]))

    @step(3, seats, st.sampled_from(QUESTIONS), picks, st.booleans())
    def ask(self, seat, question, about, is_new):
        fact = pick(self.ledger.facts, about)
        self.people.say(self.chat_for(seat, is_new), question.format(fact.subject if fact else "dog"))

    @step(3, seats, st.integers(0, 2), st.booleans())
    def use_an_openai_client(self, seat, turns_missed, asks):
        chat = self.clients[seat]
        del chat.history[max(len(chat.history) - 2 * turns_missed, 2) :]
        if asks:
            self.people.complete(chat, "Write a short poem about everything that I own.")
        elif self.people.complete(chat, (fact := self.ledger.new_fact("message", *SEATS[seat])).text):
            fact.chat = chat.id
            self.ledger.acknowledge(fact)

    @step(2, seats, st.sampled_from(["rest note", "rest page", "rest thread", "mcp note", "mcp page"]))
    def save(self, seat, way):
        (route, kind), (user, workspace) = way.split(), SEATS[seat]
        fact = self.ledger.new_fact(kind, user, workspace)
        path, tool, body = {
            "note": ("/v1/memories", "memory_save", {"content": fact.text}),
            "page": ("/v1/pages", "kb_write", {"title": fact.subject.title(), "content": fact.text}),
            "thread": ("/v1/threads", None, {"title": f"{fact.subject} {fact.word}"}),
        }[kind]
        if route == "rest":
            saved = self.people.write(user, workspace, path, body | {"workspace": name_of(user, workspace)})
        else:
            saved = self.people.call(user, workspace, tool, **body)
            assert (saved and saved["outcome"]) == ("done" if self.ledger.may_write(user, workspace) else None)
        if saved:
            fact.id = saved.get("id") if kind != "thread" else None
            self.ledger.acknowledge(fact)

    @step(1, seats)
    def work_with_a_coding_agent(self, seat):
        """Its reply repeats every canary that it was given."""
        (user, workspace), people = SEATS[seat], self.people
        fact = self.ledger.new_fact("message", user, workspace)
        path, session = f"/v1/hooks/agent?workspace={name_of(user, workspace)}", {"session_id": fact.subject}
        told = people.write(
            user, workspace, path, session | {"hook_event_name": "UserPromptSubmit", "prompt": fact.text}
        )
        if told is not None:
            stop = {"hook_event_name": "Stop", "last_assistant_message": f"Done: {', '.join(sorted(words_in(told)))}"}
            people.write(user, workspace, path, session | stop)
            self.ledger.acknowledge(fact)

    @step(1, seats, st.sampled_from(["message", "note"]))
    def import_a_file(self, seat, kind):
        user, workspace = SEATS[seat]
        if not self.ledger.may_write(user, workspace):
            return
        fact = self.ledger.new_fact(kind, user, workspace)
        chat = [importing.chat(fact.subject, fact.text, f"{fact.word.title()} is a fine name.", title=fact.word)]
        file = (chat, "conversations.json") if kind == "message" else (fact.text.encode(), f"{fact.subject}.md")
        with self.people.request(user, typed=fact.text):
            job = importing.imported(self.people.apis[user], *file, embed=True, workspace=name_of(user, workspace))
        assert job["status"] == "done", job
        self.ledger.acknowledge(fact)

    @step(2, picks, st.booleans())
    def edit_a_note_or_page(self, which, keeps_version):
        if not (old := pick([each for each in self.ledger.facts if each.id and not each.is_replaced], which)):
            return
        new = self.ledger.new_fact(old.kind, old.owner, old.workspace, old.subject)
        path, body = f"/v1/pages/{old.id}", {"content": new.text}
        if old.kind == "note":
            path, body["keep_version"] = f"/v1/memories/{old.id}", keeps_version
        new.id, old.is_replaced = self.people.write(old.owner, old.workspace, path, body, "PATCH")["id"], True
        self.ledger.acknowledge(new)
        if old.kind == "note" and not keeps_version:
            self.ledger.forget([old])

    @step(2, picks)
    def edit_a_message(self, which):
        chat, message = self.earlier_message(which)
        if not chat:
            return
        old = next((each for each in self.ledger.facts if each.word in words_in(message["content"])), None)
        new = self.ledger.new_fact(old.kind if old else "message", chat.user, chat.workspace, old and old.subject)
        self.tell(chat, new, replace=message["id"])
        if old:
            old.is_replaced = True

    @step(2, picks, st.booleans())
    def regenerate(self, which, model_fails):
        chat, message = self.earlier_message(which)
        if not chat:
            return
        effect = previews.Effect(self.people)
        self.people.model.says(failure(400) if model_fails else repeat_every_canary)
        self.people.say(chat, message["content"], replace=message["id"])
        self.people.model.says(repeat_every_canary)
        said = {id for id, memory in effect.before[chat.user].memories.items() if memory["role"]}
        assert not effect.memories() & said, "Regenerating deleted a message."

    @step(1, picks)
    def write_in_a_stale_tab(self, which):
        chat, message = self.earlier_message(which)
        if chat:
            shown = self.people.apis[chat.user].get(f"/api/v1/chats/{chat.id}").json()["messages"]
            reply = next((each for each in shown if each["position"] > message["position"]), message)
            self.tell(chat, self.ledger.new_fact("message", chat.user, chat.workspace), after=reply["position"])

    @step(2, st.sampled_from(["write", "read", None]))
    def share(self, access):
        """None revokes."""
        ada, shares = self.people.apis["ada"], "/v1/workspaces/team/shares"
        if access:
            ada.ok(shares, {"user": "bob", "access": access})
        elif self.ledger.access:
            assert ada.send("DELETE", f"{shares}/bob").status_code == 204
        self.ledger.access = access
        self.people.changed()

    @step(
        5,
        picks,
        st.sampled_from(list(previews.ROUTES)),
        st.sampled_from(["by word", "by subject", "and declines"]),
    )
    def forget(self, which, route, asks):
        if not (fact := pick(self.ledger.facts, which)):
            return
        user = fact.teller if self.ledger.may_write(fact.teller, fact.workspace) else fact.owner
        topic = fact.word.title() if asks == "by word" else f"my {fact.subject}"
        previews.ROUTES[route](self.people, user, fact.workspace, topic, agrees=asks != "and declines")
        if asks != "and declines":
            versions = [each for each in self.ledger.facts if each.subject == fact.subject]
            # By one word, the preview decides which other versions go.
            self.ledger.forget([each for each in versions if asks == "by subject" or not self.is_found(each)] + [fact])

    @step(1, picks)
    def delete_a_chat(self, which):
        if fact := pick([each for each in self.ledger.facts if each.chat], which):
            assert self.people.apis[fact.owner].send("DELETE", f"/v1/conversations/{fact.chat}").status_code == 204
            self.people.changed()
            self.ledger.forget([each for each in self.ledger.facts if each.chat == fact.chat])

    @step(1, seats, picks, st.sampled_from(PAGES))
    def look_around(self, seat, about, page):
        (user, workspace), fact = SEATS[seat], pick(self.ledger.facts, about)
        question = f"What is my {fact.subject if fact else 'dog'} called?"
        for tool in ("memory_search", "kb_search"):
            self.people.call(user, workspace, tool, query=question)
        with self.people.request(user) as shown:
            shown.append(self.people.apis[user].run("synthesize", query=question))
        with self.people.request(user, typed=self.words_typed_by(user)) as shown:
            shown.append(self.people.browser(user).get(page).text)

    @step(1)
    def let_the_worker_summarize(self):
        self.people.model.requests.clear()
        app.tasks["chat.tidy"]()
        self.people.changed()
        for request in self.people.model.requests:
            workspaces = ("ada/default", "bob/default", TEAM)
            assert any(words_in(request) <= self.ledger.words_at({each}) for each in workspaces), request

    @step(1, st.sampled_from(["ada", "bob"]))
    def export_and_import(self, user):
        export, twin = importing.exported(self.people.apis[user]), Api(User.objects.create_user("twin"))
        leaked = words_in(importing.unzipped(export)) - self.ledger.allowed(user) - self.words_typed_by(user)
        assert not leaked, f"{leaked} is in {user}'s export."
        assert importing.imported(twin, export, "export.zip", embed=True)["status"] == "done"
        then, now = self.people.sees(user).account(), Snapshot(twin).account()
        assert then == now, f"The import lacks {then - now}, and adds {now - then}."
        token = twin.send("DELETE", "/v1/account").json()["token"]
        assert twin.send("DELETE", "/v1/account", {"token": token}).status_code == 200
        self.people.changed()

    def words_typed_by(self, user):
        return self.people.typed[user] - self.ledger.forgotten

    def is_found(self, fact):
        return self.people.sees(fact.teller if fact.kind == "plan" and not fact.is_replaced else fact.owner).has(fact)

    @invariant()
    def what_was_acknowledged_is_found(self):
        for fact in self.ledger.facts:
            assert self.is_found(fact), f"{fact} is lost."
            if fact.kind in ("plan", "thread", "note") and not (fact.is_replaced and fact.kind == "note"):
                copies = self.people.sees(fact.teller if fact.kind == "plan" else fact.owner).copies(fact)
                assert copies == (not fact.is_replaced), f"{fact} is there {copies} times."
        indexed = [each for each in self.ledger.facts if each.kind not in ("plan", "thread") and not each.is_replaced]
        if fact := pick(indexed, len(self.taken)):
            found = self.people.apis[fact.owner].search(fact.word)
            assert fact.word in words_in(found), f"Search does not find {fact}."

    @invariant()
    def nobody_sees_what_is_private(self):
        for user in self.people.apis:
            leaked = self.people.sees(user).words - self.ledger.allowed(user) - self.ledger.forgotten
            assert not leaked, f"{user} can read {leaked}."

    @invariant()
    def what_was_forgotten_is_in_no_table(self):
        if not self.ledger.forgotten:
            return
        one = """SELECT '{0}', row::text FROM "{0}" AS row WHERE row::text ~* %(words)s"""
        with connection.cursor() as cursor:
            every = " UNION ALL ".join(map(one.format, connection.introspection.table_names()))
            cursor.execute(every, {"words": "|".join(self.ledger.forgotten)})
            rows = cursor.fetchall()
        assert not rows, f"{words_in(rows) & self.ledger.forgotten} was forgotten, but is in {rows}."

    def teardown(self):
        if sys.exception() is None:
            self.export_and_import("ada")
