"""Against a real, small language model, served by Ollama on loopback."""

import asyncio

import httpx2
import pytest

from inference.llm import client, quirks
from inference.llm.configuration import Endpoint
from inference.llm.connection_test import diagnose
from inference.llm.retries import state_of
from inference.llm.streaming import stream
from tests.local_model import real_model


@pytest.fixture(scope="module")
def endpoint():
    with real_model() as (base_url, name):
        yield Endpoint(base_url, "", name)


@pytest.fixture(autouse=True)
def patience(settings):
    settings.RECOLLECT_MODEL_TIMEOUT = 120


def test_a_real_model_answers_from_the_memory_that_it_is_given(ada, settings, endpoint):
    settings.OPENAI_BASE_URL, settings.RECOLLECT_MODEL = endpoint.base_url, endpoint.name
    note = ada.save("The spare key is with Nadia, next door.")
    ada.save_all(["The dentist moved my appointment to Thursday.", "Sam has three pets."])

    reply = ada.run("synthesize", query="Who has the spare key?", max_tokens=60)

    assert not reply["degraded"], reply["explanation"]
    assert "Nadia" in reply["text"]
    assert note["id"] in reply["sources"]
    assert reply["tokens_used"] > 100


def test_it_streams_and_keeps_to_the_limit(endpoint):
    async def read():
        messages = [{"role": "user", "content": "Tell me a long story."}]
        return [event async for event in stream([endpoint], messages, {"max_completion_tokens": 8, "temperature": 0})]

    *words, finished = asyncio.run(read())
    assert len(words) > 3
    assert (finished.reason, finished.completion_tokens) == ("length", 8)


def test_it_is_prompted_as_it_was_trained_and_has_a_context_of_8k(endpoint):
    roles = ["system", "user", "assistant", "user"]
    body = {"model": endpoint.name, "messages": [{"role": role, "content": "Hi."} for role in roles]}
    with httpx2.Client(base_url=endpoint.base_url.removesuffix("/v1"), trust_env=False, timeout=120) as ollama:
        shown = ollama.post("/api/chat", json={**body, "stream": False, "_debug_render_only": True}).json()
        assert ollama.get("/api/ps").json()["models"][0]["context_length"] == 8192
    turns = "".join(f"<|im_start|>{role}\nHi.<|im_end|>\n" for role in roles)
    assert shown["_debug_info"]["rendered_template"] == f"{turns}<|im_start|>assistant\n"


def test_it_answers_through_the_responses_api_too(endpoint, monkeypatch):
    monkeypatch.setattr(state_of(endpoint), "quirks", {quirks.ONLY_RESPONSES})
    asked = {"system": "Answer in one word.", "user": "What is the capital of France?", "max_tokens": 8}
    assert "Paris" in client.complete(**asked, endpoints=[endpoint]).text

    async def read():
        messages = [{"role": "user", "content": asked["user"]}]
        return [event async for event in stream([endpoint], messages, {"max_completion_tokens": 20, "temperature": 0})]

    *words, finished = asyncio.run(read())
    assert "Paris" in "".join(word.text for word in words)
    assert finished.prompt_tokens > 20  # the server's count, with its template: an estimate would be 8


@pytest.mark.slow
def test_the_connection_test_says_that_it_has_no_tools(endpoint):
    diagnosis = diagnose(endpoint)
    assert (diagnosis.works, diagnosis.calls_tools) == (True, False)
    assert "does not support tools" in diagnosis.message


def test_the_connection_test_names_the_model_that_was_meant(endpoint):
    assert endpoint.name in diagnose(Endpoint(endpoint.base_url, "", "smollm")).message
