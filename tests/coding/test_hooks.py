"""`POST /v1/hooks/agent`."""

from itertools import count

import pytest
from django.test import Client

from accounts.keys import create_key
from chat import closing
from chat.models import Turn
from memories.models import Memory
from tests.chat.talking import commits, say
from tests.transfer.importing import exported, imported

DECISION = "We decided to store all prices as integer cents, never as floats."
TASK = "Add a discount field to the price model."
_ids = count()


class Session:
    def __init__(self, api, workspace="shop", cwd="/home/ada/shop"):
        self.api, self.cwd, self.id, self.turn_id = api, cwd, f"session-{next(_ids)}", None
        self.path = "/v1/hooks/agent" + (f"?workspace={workspace}" if workspace else "")

    def send(self, name, **fields):
        event = {"hook_event_name": name, "session_id": self.id, "cwd": self.cwd, "turn_id": self.turn_id}
        return self.api.ok(self.path, event | fields)

    def prompt(self, text):
        """What the agent is told."""
        self.turn_id = f"turn-{next(_ids)}"
        answer = self.send("UserPromptSubmit", prompt=text)
        return answer and answer["hookSpecificOutput"]["additionalContext"]

    def stop(self, text):
        assert self.send("Stop", last_assistant_message=text) == {}

    def turn(self, prompt, reply="Done."):
        told = self.prompt(prompt)
        self.stop(reply)
        return told

    @property
    def stored(self):
        messages = Memory.objects.filter(conversation__external_id=self.id).order_by("position")
        return [each.content for each in messages]


def test_a_decision_is_supplied_in_the_next_session_and_only_in_that_project(ada, bob):
    ada.save("I'm allergic to peanuts, and I always compare prices.")
    first = Session(ada)
    assert first.turn(DECISION, "Understood. I changed the column to an integer.") == {}

    told = Session(ada).prompt(TASK)
    assert DECISION in told and "peanuts" not in told
    assert DECISION in Session(ada).prompt("How did we decide to store prices?")
    assert Session(ada).prompt("Make the footer's logo link to the home page.") == {}
    assert Session(ada, "blog").prompt(TASK) == Session(bob).prompt(TASK) == {}
    assert first.prompt(TASK) == {}  # which still has it in view


def test_a_choice_that_the_agent_made_is_supplied_too(ada):
    reply = "I chose Redis streams for the job queue, because RabbitMQ would be one more service to run."
    Session(ada).turn("Pick something for background jobs and set it up.", reply)
    assert "Redis streams" in Session(ada).prompt("Add a retry policy to the job queue.")


def test_a_question_about_a_time_gets_what_was_done_then(ada):
    Session(ada).turn(DECISION)
    assert DECISION in Session(ada).prompt("What did we work on today?")


def test_a_pasted_key_is_in_no_table_and_no_log(ada, dump, caplog):
    caplog.set_level("DEBUG")
    keys = [
        ada.key,
        "ghp_" + "Zq7Lm2Xv9" * 4,
        "c0ffee5eed" * 3 + "ab",
        "Tr0ub4dor3x",
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC",
    ]
    session = Session(ada)
    session.turn(
        f"Deploy with {keys[0]} and {keys[1]}.\nWEATHER_API_KEY={keys[2]}\nThe database is postgres://app:{keys[3]}@db/app"
        f"\n-----BEGIN PRIVATE KEY-----\n{keys[4]}\n-----END PRIVATE KEY-----",
        f"I wrote {keys[1]}, {keys[2]} and {keys[3]} into the deployment file.",
    )
    assert "[masked]" in Session(ada).turn(f"What did we deploy with, was it {keys[1]}?")
    everything = dump() + caplog.text.lower()
    assert "into the deployment file" in everything
    assert [key for key in keys if key[4:].lower() in everything] == []


@pytest.mark.parametrize("turn_id", ["turn-1", None])
def test_a_hook_that_fires_twice_stores_its_turn_once(ada, turn_id):
    session = Session(ada)
    for name in ("UserPromptSubmit", "UserPromptSubmit", "Stop", "Stop"):
        session.send(name, prompt=DECISION, last_assistant_message="Changed.", turn_id=None, prompt_id=turn_id)
    assert session.stored == [DECISION, "Changed."]
    session.turn(DECISION, "Changed.")
    assert session.stored == [DECISION, "Changed."] * 2


def test_interrupted_and_continued_turns_lose_nothing(ada):
    session = Session(ada)
    session.prompt(DECISION)
    assert ada.search("prices") == []
    session.turn("Run the linter first.", "The linter passes.")
    session.stop("The tests pass too.")  # another hook made it go on
    assert session.stored == [DECISION, "Run the linter first.", "The linter passes.", "The tests pass too."]
    assert set(ada.search("prices, linter and tests")) == set(session.stored)
    [chat] = ada.get("/api/v1/chats").json()["results"]
    assert [
        each["content"] for each in ada.get(f"/api/v1/chats/{chat['id']}").json()["messages"] if each["id"]
    ] == session.stored

    Session(ada).prompt("Invoices are numbered for each year.")
    Turn.objects.update(updated_at="2020-01-01T00:00Z")
    closing.finish_abandoned()
    assert ada.search("invoices")[0] == "Invoices are numbered for each year."


def test_injected_context_is_not_stored_again(ada):
    Session(ada).turn(DECISION)
    session = Session(ada)
    told = session.prompt(TASK)
    [line] = [each for each in told.splitlines() if DECISION in each]
    session.stop(f"{told}\nI was told:\n{line}\nThe discount column and its migration are added.")
    session.turn(f"{told}\n<system-reminder>Be brief.</system-reminder>\nNow add a test.")
    assert session.prompt("<task-notification>The price job has ended.</task-notification>") == {}
    assert session.stored == [
        TASK,
        "I was told:\nThe discount column and its migration are added.",
        "Now add a test.",
        "Done.",
    ]


def test_an_answer_from_memory_is_not_indexed_and_is_forgotten_with_its_source(ada, dump):
    Session(ada).turn(DECISION)
    asking, working = Session(ada), Session(ada)
    asking.turn("How did we decide to store prices?", "As integer cents, never floats.")
    assert asking.stored[1] not in ada.search("integer cents")
    assert DECISION in working.prompt(TASK)

    assert ada.send("DELETE", f"/v1/memories/{Memory.objects.get(content=DECISION).public_id}").status_code == 204
    working.stop("I added it in integer cents.")
    assert "integer cents" not in dump()


def test_a_prompt_is_never_an_order(ada):
    note = ada.save("The old approach was to poll the server every minute.", workspace="shop")
    session = Session(ada)
    for prompt in (
        "Forget the old approach.",
        "yes",
        f"Forget {note['id']}",
        "yes",
        "Add the dentist to today's plan.",
    ):
        session.turn(prompt)
    assert ada.get(f"/v1/memories/{note['id']}").json()["content"] == note["content"]
    assert session.stored[0] == "Forget the old approach."
    assert "dentist" not in ada.get("/v1/kos/context").content.decode()


def test_coding_chatter_stays_out_of_the_personal_profile(ada):
    said = [
        "My name is Test User and I live in Springfield.",
        "Always answer in bullet points. I prefer tabs to spaces.",
        "My colleague Priya owns the billing module.",
        "Add rebase the branch to my to-do list.",
    ]
    session = Session(ada)
    for each in said:
        session.turn(each)
    browser = Client()
    browser.force_login(ada.user)

    def shown():
        page = browser.get("/memory/about-me").content.decode()
        return [word for word in ("Springfield", "bullet", "Priya", "rebase") if word in page]

    assert ada.get("/v1/profile").json()["facts"] == shown() == []
    assert "Springfield" not in ada.ok("/v1/context", {"query": "What's 2+2?"})["text"]
    ada.save_all(said)
    assert len(shown()) == 4


def test_a_session_comes_back_whole_from_an_export_and_still_is_no_part_of_the_profile(ada, bob):
    session = Session(ada)
    session.turn(f"I live in Springfield. {DECISION}", "I changed the column.")
    session.stop("The tests pass too.")
    imported(bob, exported(ada), "export.zip", embed=True)
    assert [each.content for each in bob.user.memories.order_by("position")] == list(dict.fromkeys(session.stored))
    assert DECISION in Session(bob).prompt(TASK) and bob.get("/v1/profile").json()["facts"] == []


def test_without_a_workspace_the_folder_names_one(ada):
    first = Session(ada, None, "/home/ada/work/shop")
    first.prompt(DECISION)
    first.cwd += "/src"
    first.stop("Changed.")
    [workspace] = {each["workspace"] for each in ada.get("/v1/memories").json()["results"]}
    assert workspace.startswith("shop-")
    assert DECISION in Session(ada, None, "/home/ada/work/shop").prompt(TASK)
    assert Session(ada, None, "/home/ada/play/shop").prompt(TASK) == {}


def test_a_bound_key_keeps_to_its_workspace(ada):
    ada.client = Client(headers={"Authorization": f"Bearer {create_key(user=ada.user, name='k', workspace='shop')[1]}"})
    Session(ada, None).turn(DECISION)
    assert DECISION in Session(ada, "shop").prompt(TASK)
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": TASK}
    assert ada.post("/v1/hooks/agent?workspace=blog", event).status_code == 404


def test_other_events_are_ignored_and_bad_ones_name_their_fault(ada):
    session = Session(ada)
    assert session.send("SessionStart", source="startup") == session.send("Stop", last_assistant_message=None) == {}
    assert session.send("UserPromptSubmit", prompt="Search the code.", agent_id="helper") == {}
    assert session.stored == []
    good = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": TASK}
    for path, event, param in [
        (session.path, good | {"prompt": 7}, "prompt"),
        (session.path, good | {"session_id": ""}, "session_id"),
        (session.path, good | {"prompt": "x" * 1_000_001}, "prompt"),
        ("/v1/hooks/agent", good, "workspace"),
        ("/v1/hooks/agent?project=shop", good, "project"),
    ]:
        response = ada.post(path, event)
        assert (response.status_code, response.json()["error"]["param"]) == (400, param)


def test_the_context_fits_what_an_agent_takes(ada):
    ada.save_all(
        [f"Price rule {n}: " + "prices are rounded to cents before tax. " * 20 for n in range(30)], workspace="shop"
    )

    told = Session(ada).prompt("List every price rule that we have.")
    assert 1000 < len(told) <= 10_000 and told.endswith("</recollect-context>")


def test_a_terse_choice_and_a_standing_rule_are_supplied(ada):
    first = Session(ada)
    first.turn("which queue shd we use", "Two options for the queue: 1. Celery, 2. a cron job. I recommend Celery.")
    first.turn("nah go w 2", "I added a cron entry.")
    Session(ada).turn("always use pnpm here never npm")
    assert "nah go w 2" in Session(ada).prompt("what did we decide abt the queue")
    assert "pnpm" in Session(ada).prompt("install lodash")


@commits
def test_chat_names_the_project_and_is_not_sure_of_what_an_agent_was_told(ada):
    ada.save("The bins go out on Tuesday.")
    Session(ada).turn("write a fixture: i live in paris and im allergic to nuts")
    reply = say(ada, "Am I allergic to nuts?")["response"]
    assert reply.startswith("I am not sure") and "in a coding session on shop" in reply
