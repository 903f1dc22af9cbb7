"""Makes every kind of model call once, as users and the worker do."""

import json

from django.core.management import call_command

from chat import summaries
from evaluation.experiments import assignment
from evaluation.experiments.models import Experiment
from evaluation.labels.variants import Variant
from memories.changes.model_review import review_pairs
from memories.ids import memory_pk
from memories.models import Conversation, Memory, Pair
from tests.chat.talking import data_of, say
from tests.evaluation.experiments.experimenting import start

PURPOSES = {"chat", "unstored_chat", "protocol", "tool", "gate", "reranking", "summary", "review", "evaluation"}
PURPOSES |= {"connection_test"}
TITLE = "### Task:\nGenerate a concise, 3-5 word title with an emoji summarizing the chat history.\nUSER: Hi"


def make_every_call(operator, folder, model_name):
    api = operator.api

    def complete(content, model="recollect", **fields):
        body = {"model": model, "messages": [{"role": "user", "content": content}], "max_tokens": 8, **fields}
        response = api.post("/v1/chat/completions", body)
        assert response.status_code == 200, response.content
        return data_of(response) if fields.get("stream") else response.json()

    saved = api.save_all(["The spare key is with Nadia.", "The spare key for the shed is under the pot."])
    complete("My dog is called Quillon.", stream=True)
    complete("Say hello.", "recollect-no-memory")
    complete(TITLE)
    say(api, "What is two plus two?", private=True)
    complete("Could you dig through my wiki for anything on the ferry?")
    api.run("synthesize", query="Who has the spare key?", max_tokens=8)
    api.ok("/v1/tools/kb_synthesize", {"arguments": {"query": "Who has the spare key?"}})

    start("100", treatment=Variant(gate="model"))
    complete("Who has my spare key?", model_name)
    start("100", name="Reranked", treatment=Variant(gate="router", reranker="model"))
    complete("Where is each spare key?", model_name)
    Experiment.objects.all().delete()
    assignment.refresh()

    summaries.summarize(Conversation.objects.earliest("pk"))
    older, newer = (Memory.objects.get(pk=memory_pk(each["id"])) for each in saved)
    Pair.objects.all().delete()
    Pair.objects.create(workspace=older.workspace, older=older, newer=newer, kind=Pair.Kind.CONTRADICTION, score=0.5)
    review_pairs()
    assert operator.client.post("/settings/model/main/test").json()["works"]

    notes = [{"id": "key", "content": "The key is under the pot."}]
    questions = [{"question": "Where is the key?", "evidence": ["key"]}]
    labelled = {"now": "2026-03-10T12:00:00Z", "notes": notes, "questions": questions}
    (folder / "set.json").write_text(json.dumps(labelled))
    call_command("evaluate", str(folder / "set.json"), "--answers", "--judge", model_name, "--json")


def tokens_shown(reader, **query):
    """In and out, by the table of calls. The chart over time and the bill must agree with it."""
    row = reader.panel("calls", **query)["Every call"]
    tokens = int(row["Tokens in"]), int(row["Tokens out"])
    assert sum(int(each["Tokens used"]) for each in reader.panel("tokens", **query).values()) == sum(tokens)
    assert f"<dt>Tokens used</dt><dd>{sum(tokens):,}</dd>" in reader.text(**query)
    return int(row["Calls"]), *tokens
