"""Against a real, small language model, served by Ollama on loopback."""

from routing.classifier import current_classifier
from tests.chat.completing import complete, text_of
from tests.chat.talking import commits
from tests.local_model import real_model

pytestmark = commits


def test_a_fact_told_in_one_conversation_is_used_by_the_model_in_the_next(ada, bob, settings):
    current_classifier()
    with real_model() as (settings.OPENAI_BASE_URL, settings.RECOLLECT_MODEL):
        settings.RECOLLECT_MODEL_TIMEOUT = 180
        fields = {"model": settings.RECOLLECT_MODEL, "temperature": 0}  # by its own name, the model always writes
        told = complete(ada, "My dog is called Quillon.", max_tokens=8, **fields)
        own, other = (complete(api, "What is my dog called?", max_tokens=30, **fields) for api in (ada, bob))
    assert "Quillon" in text_of(own) and "Quillon" not in text_of(other)
    assert (own["recollect"]["model"], own["recollect"]["degraded"]) == (settings.RECOLLECT_MODEL, False)
    assert own["recollect"]["conversation_id"] != told["recollect"]["conversation_id"]
    assert told["recollect"]["question_id"] in own["recollect"]["sources"]
