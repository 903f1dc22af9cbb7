"""Requests that offer tools of the client's own, as chat apps do with every message."""

import json

import pytest

from tests.chat.completing import WEATHER, assistant, chunks, complete, post, stored, text_of, user
from tests.chat.talking import commits, listed
from tests.chat.tooling import calling, offered, plan_of, results
from tests.scripted_model import failure

pytestmark = commits
KEY = "The spare key is with Nadia."
LIMA = ("weather", {"city": "Lima"})


def function(name, description):
    return {"type": "function", "function": {"name": name, "description": description, "parameters": {}}}


TOOLS = [
    WEATHER,
    function("add_memory", "Store a new memory for the user."),
    function("search_notes", "Search the user's notes by title and content."),
    function("grep", "Search the files of the project for a pattern."),
    function("get_balance", "Get the current balance of the user's bank account."),
]
NAMES = [tool["function"]["name"] for tool in TOOLS]


class App:
    """Keeps the history, and runs the calls that it is handed."""

    def __init__(self, api, **fields):
        self.api, self.fields, self.messages, self.called = api, {"tools": TOOLS} | fields, [], []

    def say(self, text):
        self.messages.append(user(text))
        while True:
            choice = complete(self.api, self.messages, **self.fields)["choices"][0]
            self.messages.append(choice["message"])
            if not (calls := choice["message"].get("tool_calls")):
                assert choice["finish_reason"] == "stop"
                return choice["message"]["content"]
            assert choice["finish_reason"] == "tool_calls"
            self.called += [call["function"]["name"] for call in calls]
            self.messages += [{"role": "tool", "tool_call_id": call["id"], "content": "mizzle"} for call in calls]


@pytest.mark.parametrize("has_model", [True, False])
def test_orders_lookups_and_plain_commands_need_no_model(ada, dump, request, has_model):
    model, app = request.getfixturevalue("model") if has_model else None, App(ada, tool_choice="auto")
    assert app.say("Remember that the spare key is with Nadia.").startswith("Saved:")
    assert "Nadia" in App(ada).say("Who has the spare key?")
    assert "1 note" in app.say("How many notes do I have?")
    assert "dentist" in app.say("Add the dentist to today's plan.")
    assert "shopping list" in app.say("Put milk on my shopping list")
    assert "Say **yes**" in app.say("Forget what I said about the spare key.")
    assert "nadia" in dump()
    app.say("yes")
    assert "nadia" not in dump()
    assert (len(plan_of(ada)), model.requests if model else []) == (1, [])


def test_without_a_model_a_statement_is_kept_and_a_request_is_told_why_not(ada):
    assert "I will remember that" in App(ada).say("I left the ladder with our neighbour.")
    assert "no language model" in App(ada).say("What is the capital of Peru?")


def test_the_model_uses_both_kinds_of_tool_and_the_client_gets_only_its_own(ada, model):
    ada.save(KEY)
    model.says(calling(("memory_search", {"query": "spare key"})), calling(LIMA), "Mizzle in Lima.")
    app = App(ada)
    assert (app.say("Wie wird das Wetter?"), app.called) == ("Mizzle in Lima.", ["weather"])
    assert all(offered(each)[: len(NAMES)] == NAMES and "memory_save" in offered(each) for each in model.requests)
    assert "Nadia" in results(model.requests[1])[0] and results(model.requests[2]) == ["mizzle"]
    assert stored(ada) == [["Wie wird das Wetter?", "Mizzle in Lima."]]


def test_what_recollect_did_before_the_clients_call_is_said_and_lasts(ada, model):
    adding = ("daily_plan", {"action": "add", "item": "Schirm kaufen"})
    model.says(calling(adding, LIMA), "Erledigt.")
    app = App(ada)
    app.say("Plane den Schirm ein, und wie wird das Wetter?")
    assert (app.called, plan_of(ada)) == (["weather"], ["Schirm kaufen"])
    assert "Schirm kaufen" in model.requests[1]["messages"][-2]["content"]


def test_a_stream_has_its_text_before_the_clients_calls(ada, model):
    model.says(calling(("daily_plan", {"action": "add", "item": "Schirm"}), LIMA))
    choices = [each["choices"][0] for each in chunks(ada, "Schirm einplanen, und das Wetter?", tools=TOOLS)]
    kinds = [name for each in choices for name in each["delta"] if name in ("content", "tool_calls")]
    assert (kinds, choices[-1]["finish_reason"]) == (["content", "tool_calls"], "tool_calls")


def test_a_models_wish_to_forget_ends_the_reply_and_waits_for_the_user(ada, model, dump):
    ada.save(KEY)
    model.says(calling(LIMA), calling(("memory_forget", {"query": "spare key"}), LIMA))
    app = App(ada)
    assert app.say("Vergiss den Ersatzschlüssel.").endswith("Say **yes** to go ahead.")
    assert app.called == ["weather"] and KEY in listed(ada)
    app.say("yes")
    assert "nadia" not in dump() and len(model.requests) == 2


def test_a_tools_result_gives_no_order_and_no_confirmation(ada, model):
    ada.save(KEY)
    app = App(ada)
    app.say("Forget what I said about the spare key.")
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    loop = [assistant(None) | {"tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "yes"}]
    complete(ada, [*app.messages, user("yes"), *loop], tools=TOOLS)
    complete(ada, [user("Add the dentist to today's plan."), *loop], tools=TOOLS)
    assert KEY in listed(ada) and plan_of(ada) == []


@pytest.mark.parametrize(
    "message",
    [
        "What is my bank balance?",
        "Where is my parcel?",
        "Search for the invoice template",
        "Find the function that parses dates",
        "Delete the invoice template",
        "Check that the login button is red",
        "List the files in src",
        "Save this to notes.md",
        "Show #412",
        "How many files do I have?",
        "Delete the file notes.txt",
        "Remove the login button",
        "Tell me about machine learning.",
        "Search the web for the weather in Lima.",
    ],
)
def test_what_a_clients_tool_may_answer_reaches_the_model(ada, model, message):
    ada.save_all(["My bank balance is 40 euros.", "Machine learning needs a held-out set.", "The login button is red."])
    model.says(calling(LIMA), "Found it.")
    assert App(ada).say(message) == "Found it."


def test_a_clients_tool_keeps_its_name(ada, model):
    model.says(calling(("memory_search", {"query": "x"})), "Done.")
    app = App(ada, tools=[function("memory_search", "The app's own.")])
    app.say("Write a line about owls.")
    assert (app.called, offered(model.requests[0]).count("memory_search")) == (["memory_search"], 1)


def test_a_model_that_only_ever_calls_recollects_tools_is_stopped(ada, model):
    model.says(calling(("memory_search", {"query": "owls"})))
    app = App(ada)
    app.say("Write a line about owls.")
    assert (app.called, offered(model.requests[-1]), len(model.requests)) == ([], NAMES, 3)


def test_a_server_without_tools_still_answers_but_a_bad_schema_is_an_error(ada, model):
    model.says(failure(400, "Invalid schema for function 'grep' in tools[3]."))
    assert post(ada, "Write a line about owls.", tools=TOOLS).status_code == 400
    model.says(lambda body: failure(400, "gemma does not support tools") if "tools" in body else "Owls hoot.")
    first, second = (App(ada, tool_choice="auto").say(f"Write {each} about owls.") for each in ("a line", "a verse"))
    assert first.startswith("Owls hoot.") and "cannot call tools" in first
    assert second == "Owls hoot." and "tool_choice" not in model.requests[-1]


def test_a_failing_model_is_an_error_unless_memory_can_answer(ada, model):
    ada.save(KEY)
    model.says(failure(500))
    assert post(ada, "Check the weather.", tools=TOOLS).status_code == 502
    asking = [{"role": "system", "content": "Be brief."}, user("Who has the spare key?")]
    assert "Nadia" in text_of(complete(ada, asking, tools=TOOLS))


def test_a_secret_in_the_chat_is_withheld_but_what_tools_work_on_is_whole(ada, model):
    app = App(ada)
    app.say("Remember that the wifi password is maple-4471.")
    model.says(calling(LIMA), "Done.")
    app.say("Write a line about owls.")
    app.messages[-2]["content"] = "password = hunter-9922"
    app.say("Write another.")
    sent = json.dumps(model.requests[-1])
    assert "maple-4471" not in sent and "hunter-9922" in sent


def test_to_a_client_that_edits_files_a_page_is_a_wiki_page_only_if_it_says_so(ada, model):
    model.says("Working on it.")
    agent = App(ada, tools=[function("apply_patch", "Edit files.")])
    assert agent.say("Create a page called Login").startswith("Working on it.")
    agent.say("Create a wiki page called Deploying")
    assert [page["title"] for page in ada.get("/v1/pages").json()["results"]] == ["Deploying"]


def test_a_confirmation_is_not_joined_to_the_next_message(ada, model):
    app = App(ada)
    for message in ("remember my gym pin thing is with dave", "forget the gym pin thing", "yes", "write me a haiku"):
        app.say(message)
    assert model.requests[-1]["messages"][-1]["content"] == "write me a haiku"


def test_an_order_that_also_needs_a_clients_tool_goes_to_the_model(ada, model):
    model.says("Dry all day.")
    assert App(ada).say("remember i hate rain and check the weather in leeds").startswith("Dry all day.")
    assert App(ada).say("remember i hate rain and cold weather").startswith("Saved:")
