"""Against a real, small language model, served by Ollama on loopback."""

from inference.classifier import load_classifiers
from tests.chat.completing import complete, text_of
from tests.chat.talking import commits
from tests.local_model import real_model

pytestmark = commits


def test_the_model_uses_a_fact_from_another_conversation_and_then_a_tool(ada, bob, settings):
    load_classifiers()
    with real_model() as (settings.OPENAI_BASE_URL, settings.RECOLLECT_MODEL):
        settings.RECOLLECT_MODEL_TIMEOUT = 180
        fields = {"model": settings.RECOLLECT_MODEL, "temperature": 0}  # by its own name, the model always writes
        told = complete(ada, "My dog is called Quillon.", max_tokens=8, **fields)
        own, other = (complete(api, "What is my dog called?", max_tokens=30, **fields) for api in (ada, bob))
        bob.ok("/v1/pages", {"title": "Ferry", "content": "The ferry to Northby leaves from pier nine."})
        found = complete(bob, "Could you dig through my wiki for anything on the ferry?", max_tokens=40, **fields)
    assert "Quillon" in text_of(own) and "Quillon" not in text_of(other)
    assert (own["recollect"]["model"], own["recollect"]["degraded"]) == (settings.RECOLLECT_MODEL, False)
    assert own["recollect"]["conversation_id"] != told["recollect"]["conversation_id"]
    assert told["recollect"]["question_id"] in own["recollect"]["sources"]
    [call] = [each for each in found["recollect"]["activity"] if each["type"] == "tool"]
    assert call["name"] in ("kb_search", "kb_read") and call["status"] == "done"
    assert (found["recollect"]["route"], found["recollect"]["degraded"]) == ("tool", False)
    assert "pier nine" in found["recollect"]["memories"][0]["content"]
