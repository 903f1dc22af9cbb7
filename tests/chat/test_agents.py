"""Specialists, the parent that splits a request among them, and the bounds on their work."""

import threading
from itertools import count

from accounts.models import Share, Workspace
from kos.tools.models import Domain
from routing.models import Trace
from routing.policy import Policy
from tests.chat.talking import commits, say, talk
from tests.chat.tooling import PRICING, REQUEST, calling, events, launch, offered, plan_of, results

pytestmark = commits

WIDE = "Design the database schema and REST API for my app, and work out a pricing strategy to win customers"


def test_a_request_in_one_domain_goes_to_its_specialist_in_one_call(ada, model):
    told = events(ada, "How do I find a memory leak in a Python service?")
    assert [(each["domains"], each["agent"]) for each in told if each["type"] == "domain"] == [
        (["technical"], "technical")
    ]
    assert len(model.requests) == 1 and Domain.objects.get(name="technical").prompt.strip() in model.systems[0]
    assert Trace.objects.get().domain == "technical"
    assert not ada.get("/v1/kos/context").json()["session"]["domain"]


def test_one_message_searches_drafts_and_plans_and_its_thread_hears_of_it(ada, model):
    note = ada.save(PRICING)
    talk(ada, "Start a thread called Launch", "Set my focus to Launch")
    model.says(*launch(note["id"]))
    *told, done = events(ada, REQUEST)

    assert {"delegate", "daily_plan"} <= set(offered(model.requests[0]))
    assert "14 euros" in model.prompts[2] and "Draft a launch story" in model.prompts[2]
    layers = list(dict.fromkeys(each["type"] for each in told))
    assert [layer for layer in layers if layer != "workflow"] == [
        "route",
        "context",
        "domain",
        "tool",
        "state",
        "token",
    ]
    assert {each["kind"] for each in told if each["type"] == "state"} >= {"page", "plan", "thread"}
    assert (done["sources"], done["level_used"], done["tokens_used"]) == ([note["id"]], 3, 5 * 42)
    assert done["response"].endswith("is on tomorrow's plan.") and not done["degraded"]
    assert plan_of(ada, "tomorrow") == ["Review the launch story"]
    assert ada.get("/v1/pages", title="Launch story").json()["count"] == 1
    assert Trace.objects.latest("pk").steps == 4


def test_specialists_work_at_the_same_time_and_one_hands_its_task_on(ada, model):
    together = threading.Barrier(2, timeout=20)

    def reply(request):
        task = request["messages"][-1]["content"]
        if results(request):
            return " ".join(results(request))
        if task.endswith("Look up our prices."):
            return "No prices are on record."
        if task.endswith(("The schema.", "The prices.")):
            together.wait()
            onward = {"agent": "knowledge-base", "task": "Look up our prices."}
            return "Three tables." if task.endswith("The schema.") else calling(("hand_off", onward))
        parts = {"technical": "The schema.", "business": "The prices."}
        return calling(*(("delegate", {"agent": agent, "task": task}) for agent, task in parts.items()))

    model.says(reply)
    *told, done = events(ada, WIDE)
    assert done["response"] == "Three tables. No prices are on record."
    handoffs = [(each["from"], each["agent"]) for each in told if each.get("step") == "handoff"]
    assert handoffs == [("parent", "technical"), ("parent", "business"), ("business", "knowledge-base")]


def test_a_model_that_never_stops_calling_is_stopped(ada, model):
    numbers = count()

    def reply(request):
        return calling(("kb_search", {"query": f"pricing {next(numbers)}"})) if offered(request) else "So far."

    model.says(reply)
    response = say(ada, REQUEST)["response"]
    assert response.startswith("So far.") and "limit of steps" in response
    assert len(model.requests) == Policy().most_steps


def test_a_scenario_has_its_own_prompt_and_tools(ada, model):
    ada.ok("/v1/pages", {"title": "Varn", "content": "Varn is a city on stilts."})
    model.says(calling(("kb_read", {"title": "Varn"})), "You reach the stilts.")
    reply = say(ada, "We ride for the city.", scenario="gamemaster")
    assert "game master" in model.systems[0] and "kb_read" in offered(model.requests[0])
    assert "city on stilts" in results(model.requests[1])[0]
    assert (reply["response"], reply["domain"]) == ("You reach the stilts.", "creative")
    assert ada.get(f"/api/v1/chats/{reply['conversation_id']}").json()["scenario"] == "gamemaster"


def test_a_chat_that_others_can_read_draws_on_nothing_private(ada, bob, model):
    ada.save("Team pricing is reviewed each May.", workspace="team")
    ada.save(PRICING)
    talk(ada, "I am allergic to walnuts.", "Add the dentist to today's plan.")
    first = say(ada, "Write a haiku about rain.", workspace="team")
    assert "walnuts" in model.systems[-1] and "dentist" not in model.systems[-1]

    Share.objects.create(workspace=Workspace.objects.get(name="team"), user=bob.user)
    model.requests.clear()
    model.says(calling(("kb_search", {"query": "pricing"})), "Done.")
    say(ada, REQUEST, first)
    given = str(model.requests)
    assert "each May" in given and not any(word in given for word in ("walnuts", "Quillon", "On today's plan"))
