import pytest

from accounts.models import User
from chat.dry_run import dry_run
from chat.models import Turn
from chat.types import ChatRequest
from memories.models import Memory
from routing.policy import Policy


@pytest.mark.parametrize(
    ("message", "route", "has_prompt"),
    [("Summarize my notes on tea.", "synthesize", True), ("Remember that I like oolong.", "remember", False)],
)
def test_a_dry_run_stores_nothing_and_calls_no_model(ada, model, message, route, has_prompt):
    ada.save("Green tea steeps for two minutes.")
    run = dry_run(ChatRequest(User.objects.get(username="ada"), message), Policy())
    assert (run.plan.route, "two minutes" in str(run.messages)) == (route, has_prompt)
    assert (Memory.objects.count(), Turn.objects.count(), model.requests) == (1, 0, [])
