"""When a turn searches memory, and in what order the model is given what was found."""

import json
import re

import pytest

from routing import gates
from tests.chat.talking import commits, say
from tests.scripted_model import TOKENS, failure

pytestmark = commits
PLAIN, CUED, TRIGGERED = (
    "Who has the spare key?",
    "Remind me who has the spare key.",
    "Do you recall who has the spare key?",
)


@pytest.fixture(autouse=True)
def note(ada):
    gates.breaker.close()
    yield ada.save("The spare key is with Nadia.")
    gates.breaker.close()


def decision(needs=True, query="Who has the spare key?", **fields):
    said = {"needs_retrieval": needs, "search_type": "semantic", "search_query": query, "reasoning": "It is personal."}
    return json.dumps(said | fields)


def consulted(model, reply):
    """Scripts the requests that are not the answer itself, and gives a list that they are added to."""
    requests = []
    model.says(lambda body: "An answer." if body.get("stream") else requests.append(body) or reply)
    return requests


def recalls(api, message, **fields):
    reply = say(api, message, **fields)
    return any("Nadia" in memory["content"] for memory in reply["memories"])


@pytest.mark.parametrize(
    ("gate", "expected"),
    [("triggers", [False, False, True]), ("cues", [False, True, True]), ("router", [True, True, True])],
)
def test_each_gate_opens_to_more(ada, model, settings, gate, expected):
    settings.RECOLLECT_GATE = gate
    assert [recalls(ada, message, private=True) for message in (PLAIN, CUED, TRIGGERED)] == expected
    assert not recalls(ada, "What is the capital of Peru?")


@pytest.mark.parametrize("gate", gates.GATES)
def test_every_gate_works_without_a_model(ada, settings, gate):
    settings.RECOLLECT_GATE, settings.RECOLLECT_RERANK = gate, "model"
    assert recalls(ada, TRIGGERED)


def test_a_question_that_the_gate_turned_away_is_not_later_quoted_as_its_own_answer(ada, model, settings):
    settings.RECOLLECT_GATE = "triggers"
    assert (recalls(ada, PLAIN), recalls(ada, TRIGGERED)) == (False, True)


def test_the_models_query_is_searched_and_its_decision_cached_for_that_user(ada, bob, model, settings):
    settings.RECOLLECT_GATE = "model"
    requests = consulted(model, f"Sure:\n```json\n{decision()}\n```")
    first, second = say(ada, "I am locked out, help!"), say(ada, "I am locked out, help!")
    assert "Nadia" in first["memories"][0]["content"] and "It is personal." in first["explanation"]
    assert (len(requests), first["tokens_used"] - second["tokens_used"]) == (1, TOKENS)
    assert not recalls(bob, "I am locked out, help!")
    assert len(requests) == 2


def test_no_decision_is_kept_from_a_private_chat_or_past_forgetting(ada, model, settings, note):
    settings.RECOLLECT_GATE = "model"
    requests = consulted(model, decision())
    say(ada, PLAIN, private=True), say(ada, PLAIN)
    ada.send("DELETE", f"/v1/memories/{note['id']}")
    say(ada, PLAIN)
    assert len(requests) == 3


@pytest.mark.parametrize("said", [decision(False, None), '{"needs_retrieval": false}'])
def test_the_model_can_say_no(ada, model, settings, said):
    settings.RECOLLECT_GATE = "model"
    consulted(model, said)
    assert not recalls(ada, TRIGGERED)


@pytest.mark.parametrize("said", ["Yes!", "{", "{}", decision("yes"), decision(query=["key"]), failure(400)])
def test_without_a_decision_the_triggers_decide(ada, model, settings, said):
    settings.RECOLLECT_GATE = "model"
    consulted(model, said)
    assert (recalls(ada, PLAIN, private=True), recalls(ada, TRIGGERED)) == (False, True)


def test_a_model_that_keeps_giving_no_decision_is_left_to_chat(ada, model, settings):
    settings.RECOLLECT_GATE = "model"
    requests = consulted(model, "Hmm.")
    replies = [say(ada, f"Name {number} fish.") for number in range(5)]
    assert (len(requests), replies[-1]["response"]) == (3, "An answer.")
    assert "no decision" in replies[-1]["explanation"]


@pytest.mark.parametrize(("said", "first"), [("[2, 2, 99, 0]", 1), ("No idea.", 0), (failure(400), 0)])
def test_the_model_reorders_what_was_found(ada, model, settings, said, first):
    settings.RECOLLECT_RERANK = "model"
    ada.save_all(["I fixed the leak in the roof with tar.", "I fixed the leak in the roof again with new slates."])
    requests = consulted(model, said)
    reply = say(ada, "Explain how I fixed the leak in the roof.")
    offered = re.findall(r"^\d+\. (.*)", requests[0]["messages"][-1]["content"], re.MULTILINE)
    assert [each["content"] for each in reply["memories"][:2]] == [offered[first], offered[1 - first]]
