"""By whatever path stored text reaches a model, a secret in it goes only with a request for it."""

import json

import pytest

from chat.summaries import summarize
from memories.changes.model_review import review_pairs
from memories.models import Conversation, Memory, Pair
from tests.chat.talking import commits, model, say, talk  # noqa: F401
from tests.scripted_model import streamed

pytestmark = commits
SECRETS = {"hunter2": "The wifi password is hunter2.", "7391": "The gate code is 7391."}


@pytest.fixture
def sent(model):  # noqa: F811
    """Gives what the model was sent since the last look."""
    model.says("An answer.")

    def since():
        text = json.dumps(model.requests)
        assert model.requests
        model.requests.clear()
        return text

    return since


def secrets_in(text):
    return [secret for secret in SECRETS if secret in text]


def test_pinned_memories_and_unasked_ones(ada, sent):
    for text in SECRETS.values():
        ada.save(text, anchor=True)
    for request in ("What is the capital of Australia?", "Write a poem about my wifi and my gate."):
        say(ada, request)
        assert "password is [secret" in (prompt := sent()) and not secrets_in(prompt)
    say(ada, "Write a welcome note for my guests with the wifi password.")
    assert secrets_in(sent()) == ["hunter2"]
    assert "7391" in say(ada, "What's the gate code?")["response"]


def test_earlier_turns_and_their_summary(ada, model, sent):  # noqa: F811
    model.says("Got it: hunter2.")
    reply = talk(ada, "The wifi password is hunter2.")
    assert secrets_in(sent()) == ["hunter2"]  # the user's own message goes as it is
    model.says("An answer.")
    say(ada, "Write a haiku about rain.", reply)
    assert "Got it: [secret 1 withheld]" in (prompt := sent()) and not secrets_in(prompt)
    summarize(Conversation.objects.get())
    assert "wifi password" in (prompt := sent()) and not secrets_in(prompt)


def test_level_3_with_neighbours_and_an_echo_that_names_nothing(ada, sent):
    said = [
        ("user", "Plan my cabin weekend. The gate code is 7391."),
        ("assistant", "For the cabin weekend, pack boots."),
    ]
    echo = [("user", "Draft a cabin weekend checklist."), ("assistant", "Cabin weekend: type hunter2 on the tablet.")]
    for messages in (said, echo):
        ada.ok("/v1/conversations", {"messages": [{"role": role, "content": text} for role, text in messages]})
    saved = ada.save(SECRETS["hunter2"])
    for operation in ("synthesize", "summarize", "reason"):
        ada.run(operation, query="What should I pack for the cabin weekend?")
        assert "on the tablet" in (prompt := sent()) and "gate code" in prompt and not secrets_in(prompt)
    ada.run("summarize", entity_ids=[saved["id"]])
    assert not secrets_in(sent())
    ada.ask("What's the gate code at the cabin?", auto_level=False)
    assert secrets_in(sent()) == ["7391"]


def test_a_tools_result(ada, model, sent):  # noqa: F811
    ada.ok("/v1/pages", {"title": "House", "content": f"Bins go out on Monday. {' '.join(SECRETS.values())}"})
    call = {"index": 0, "id": "call_1", "function": {"name": "kb_read", "arguments": '{"title": "House"}'}}
    model.says(streamed({"tool_calls": [call]}, finish="tool_calls"), "Monday.")
    say(ada, "Read the wiki page House and then tell me in French when the bins go out.")
    assert '"role": "tool"' in (prompt := sent()) and "Bins go out" in prompt and not secrets_in(prompt)


def test_the_review_of_a_pair(ada, sent):
    ada.save_all(SECRETS.values())
    older, newer = Memory.objects.order_by("pk")
    Pair.objects.create(workspace=older.workspace, kind="contradiction", older=older, newer=newer, score=0.5)
    review_pairs()
    assert "gate code" in (prompt := sent()) and not secrets_in(prompt)


def test_a_programs_own_history_is_passed_on_whole(ada, sent):
    said = [("system", "The PIN is 4821."), ("user", SECRETS["hunter2"]), ("assistant", "Noted."), ("user", "Go on.")]
    messages = [{"role": role, "content": text} for role, text in said]
    ada.ok("/v1/chat/completions", {"model": "recollect-no-memory", "messages": messages})
    assert "withheld" not in sent()
    ada.ok("/v1/chat/completions", {"model": "recollect", "messages": messages})
    assert "4821" in (prompt := sent()) and not secrets_in(prompt)
