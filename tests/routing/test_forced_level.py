"""Under "always level 3", the model answers questions about the store too, and its tokens are booked."""

import json

import pytest

from routing.models import Trace
from routing.policy import Policy
from tests.chat.talking import commits, say
from tests.scripted_model import TOKENS


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("How many notes do I have?", "You have 6"),
        ("Do I have any notes about React?", "Yes. You have 1"),
        ("How many notes do I have about sailing?", "You have no"),
        ("Show me {bike}", "My bike is green."),
        ("Who won the regatta in my village?", "regatta"),
    ],
)
def test_the_model_is_told_what_the_lookup_found(ada, notes, model, query, told):
    model.says("Written.")
    answer = ada.ask(query.format(**notes), auto_level=False)
    assert told in json.dumps(model.requests[-1]) and answer["text"].startswith("Written.")
    assert (answer["level_used"], answer["tokens_used"]) == (3, TOKENS)
    assert Trace.objects.get(pk=answer["trace_id"]).tokens_used == TOKENS


def test_the_count_outlives_a_model_that_denies_it(ada, notes, model):
    model.says("I have nothing on that in memory.")
    answer = ada.run("synthesize", query="How many notes do I have?")
    assert answer["count"] == 6 and "You have 6" in answer["text"]


def test_an_answer_that_no_model_wrote_is_not_booked_as_level_3(ada, model):
    assert ada.ask("Who is my dentist?")["level_used"] == 2 and not model.requests


@commits
def test_chat_does_the_same(ada, notes, model, monkeypatch):
    monkeypatch.setattr("chat.pipeline.policy_for", lambda *_: Policy(auto_level=False))
    model.says("Six.")
    reply = say(ada, "How many notes do I have?")
    assert (reply["response"], reply["level_used"], reply["tokens_used"]) == ("Six.", 3, TOKENS)
    assert "You have 6" in json.dumps(model.requests[-1])
