"""The figures of what really happens in chat: its model calls, its failures and its votes."""

import asyncio
import threading
from datetime import timedelta
from importlib import import_module

import pytest
from django.db import connection
from django.db.models import F

from chat.models import Feedback, Rating
from chat.runner import RunningTurn
from chat.types import ChatRequest
from curation.account_deletion import delete_account
from evaluation.dashboard import aggregates
from evaluation.experiments.analysis import report
from inference.models import ModelCall
from routing.models import Trace
from tests.chat.talking import commits, data_of, say, transcript
from tests.evaluation.dashboard.every_call import PURPOSES, make_every_call, tokens_shown
from tests.evaluation.experiments.experimenting import start
from tests.scripted_model import TOKENS, completion, failure, scripted_model, streamed

pytestmark = commits
STORY = "Tell me a story."


@pytest.fixture
def model(settings):
    with scripted_model(settings) as model:
        yield model


def test_every_kind_of_call_is_on_the_dashboard_and_private_ones_name_nobody(operator, reader, model, tmp_path):
    make_every_call(operator, tmp_path, "scripted")
    calls = len(model.requests)
    assert tokens_shown(operator) == (calls, calls * (TOKENS - 2), calls * 2)
    assert set(ModelCall.objects.values_list("purpose", flat=True)) == PURPOSES
    unnamed = ModelCall.objects.filter(user=None).values_list("purpose", flat=True)
    assert sorted(each for each in unnamed if each != "evaluation") == ["connection_test"] * 2 + ["unstored_chat"] * 3
    assert tokens_shown(operator, whose="mine")[0] == calls - len(unnamed)
    other = reader("sam", is_staff=True, is_superuser=True)
    assert other.panel("calls", whose="mine") == {}
    delete_account(actor=operator.user, user=operator.user)
    assert tokens_shown(other)[0] == calls


def test_retries_empty_replies_stops_and_breaks_are_counted_and_estimates_are_marked(operator, model):
    operator.api.save("The lantern is in the shed.")
    model.says(failure(503), completion(""))
    assert operator.api.run("synthesize", query="Where is the lantern?")["tokens_used"] == TOKENS
    model.says(failure(500), streamed("Once upon", broken=True))
    operator.api.post("/api/v1/chat", {"message": STORY})
    model.says(streamed("Once upon", threading.Event()))

    async def stop():
        running = RunningTurn(ChatRequest(operator.user, STORY))
        async for event in running.follow():
            if event.type == "token":
                running.stop()
        return event.fields

    stopped = asyncio.run(stop())
    calls = ModelCall.objects.order_by("pk")
    assert [(call.outcome, call.prompt_tokens > 0, call.is_estimate) for call in calls] == [
        *[("failed", False, False), ("done", True, False)],
        *[("failed", False, False), ("failed", True, True), ("stopped", True, True)],
    ]
    assert (stopped["tokens_used"], stopped["tokens_estimated"]) == (calls[4].prompt_tokens + 3, True)
    row, (_, *tokens) = operator.panel("calls")["Every call"], tokens_shown(operator)
    assert (row["Failed"], int(row["Of those, estimated"])) == ("3", sum(tokens) - TOKENS)
    assert list(Trace.objects.order_by("pk").values_list("tokens_estimated", flat=True)) == [False, True, True]


def test_the_description_of_an_image_that_could_not_be_made_is_counted(operator, model, settings):
    settings.RECOLLECT_IMAGE_MODELS = ["painter"]  # on the same server, which has no such route
    operator.api.ok("/v1/tools/image_generate", {"arguments": {"prompt": "A red kite"}})
    assert tokens_shown(operator) == (len(model.requests), TOKENS - 2, 2)


def test_an_order_saves_no_tokens(operator, model):
    api = operator.api
    for order in ("Remember that the gate code is 1111.", "Add the dentist to today's plan."):
        say(api, order)
    say(api, "No", say(api, "Forget the gate code."))
    assert (model.requests, list(Trace.objects.values_list("tokens_saved", flat=True))) == ([], [0] * 4)
    say(api, "How many memories do I have?")
    assert Trace.objects.latest("pk").tokens_saved > 0


def test_a_request_that_failed_is_a_failure_in_its_trace_and_the_figures(operator, model, monkeypatch):
    model.says(failure(500))
    body = {"model": "recollect", "messages": [{"role": "user", "content": STORY}]}
    assert (
        operator.api.post("/v1/chat/completions", body | {"response_format": {"type": "json_object"}}).status_code
        == 502
    )
    Trace.objects.update(latency_ms=5)
    [listed] = operator.csv("/dashboard/traces.csv", only="failed")
    page = operator.text(f"/dashboard/traces/{listed['id']}")
    assert "This request failed" in page and "status 500" in page
    for exact_up_to in (100, 0):
        monkeypatch.setattr(aggregates, "EXACT_UP_TO", exact_up_to)
        assert (operator.panel("levels")["All"]["Failed"], operator.targets("In use")["Requests under 500 ms"]) == (
            "1",
            "0.0",
        )


def test_votes_stay_in_their_arm_through_a_regenerate_and_the_deletion_of_the_chat(operator, model):
    api, experiment = operator.api, start("50")
    reply = say(api, STORY)
    api.ok("/v1/feedback", {"message_id": reply["message_id"], "helpful": False, "rating": 1, "goal_met": False})

    def figures():
        found, live = report(experiment, fresh=True), operator.targets("In use")
        votes = [found.row(name) for name in ("thumbs", "rating", "conversation_success")]
        arms = [(row.control, row.treatment) for row in votes]
        return arms, found.units, found.conversations, live["Thumbs up"], live["Rating"]

    before = figures()
    assert (sum(arm.observations for pair in before[0] for arm in pair), before[3:]) == (3, ("0.0", "1.0"))
    say(api, STORY, reply, replace=reply["question_id"])
    assert figures() == before
    assert api.send("DELETE", f"/api/v1/chats/{reply['conversation_id']}").status_code == 204
    assert figures() == before
    Rating.objects.update(rating_at=F("rating_at") - timedelta(days=40))
    assert (operator.targets("In use")["Rating"], operator.targets("In use", period="90d")["Rating"]) == (
        "not measured",
        "1.0",
    )


@pytest.mark.parametrize("pause", [0, 0.2])
def test_thinking_whose_opening_tag_was_in_the_chat_template_is_not_the_reply(ada, model, pause):
    model.says(streamed("plan", "\n", "</th", "ink>\n\n", "Answer", pause=pause))
    reply = say(ada, STORY)
    assert (reply["response"], transcript(ada, reply)) == ("Answer", [STORY, "Answer"])
    body = {"model": "recollect", "messages": [{"role": "user", "content": "Another, please."}], "stream": True}
    *chunks, _ = data_of(ada.post("/v1/chat/completions", body))
    deltas = [chunk["choices"][0]["delta"] for chunk in chunks]
    assert ["".join(each.get(name, "") for each in deltas) for name in ("reasoning_content", "content")] == [
        "plan\n",
        "Answer",
    ]


def test_the_upgrade_keeps_earlier_tokens_money_and_votes(operator, model):
    reply = say(operator.api, STORY)
    operator.api.ok("/v1/feedback", {"message_id": reply["message_id"], "helpful": True, "rating": 4})
    ModelCall.objects.all().delete()
    Trace.objects.update(conversation=None, tokens_used=2_000_000)
    Feedback.objects.update(trace=None), Rating.objects.update(trace=None)
    with connection.cursor() as cursor:
        cursor.execute(import_module("chat.migrations.0003_lasting_votes").LINK)
        cursor.execute(import_module("evaluation.dashboard.migrations.0003_meter_and_failures").MOVE_TOKENS)
    assert tokens_shown(operator, whose="mine") == (1, 1_800_000, 200_000) and "6.50 USD" in operator.text()
    assert [operator.targets("In use")[name] for name in ("Thumbs up", "Rating")] == ["1.0", "4.0"]
