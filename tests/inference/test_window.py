"""A model's context window, as each kind of server tells it."""

import time

import pytest

from core import executors
from inference.llm import window
from inference.llm.configuration import Endpoint
from inference.llm.window import HOSTED_WINDOW, SMALL_WINDOW, context_window
from tests.scripted_model import Reply, running_model

LOADED = {"models": [{"name": "other", "context_length": 512}, {"name": "tiny:latest", "context_length": 8192}]}


@pytest.fixture
def server():
    with running_model() as model:
        model.endpoint = Endpoint(model.url, "", "tiny")
        yield model


def after_asking(endpoint):
    executors.run_sync(window._refresh(endpoint, window._known(endpoint)))
    return window._known(endpoint).tokens


@pytest.mark.parametrize(
    ("pages", "tokens"),
    [
        ({"/api/ps": LOADED}, 8192),
        ({"/props": {"default_generation_settings": {"n_ctx": 2048}}}, 2048),
        ({"/v1/models": {"data": [{"id": "tiny", "max_model_len": 16_384}]}}, 16_384),
        ({"/v1/models": {"data": [{"id": "big", "context_length": 999}, {"id": "tiny", "context_length": 700}]}}, 700),
        ({"/v1/models": {"data": [7, {"id": "tiny", "context_length": -1}]}, "/props": Reply("<html>")}, SMALL_WINDOW),
        ({}, SMALL_WINDOW),
    ],
)
def test_the_server_is_asked(server, pages, tokens):
    server.pages = pages
    assert after_asking(server.endpoint) == tokens


def test_ollama_is_small_until_it_tells_and_its_figure_outlasts_unloading(server):
    window._known(server.endpoint).tokens = HOSTED_WINDOW  # as behind a public name
    sizes = []
    for running in ({"models": []}, LOADED, {"models": []}):
        server.pages = {"/api/ps": running}
        sizes.append(after_asking(server.endpoint))
    assert sizes == [SMALL_WINDOW, 8192, 8192]


def test_nobody_waits_for_the_answer_and_the_setting_wins(server, settings):
    server.pages = {"/api/ps": LOADED}
    assert context_window(server.endpoint) == SMALL_WINDOW
    deadline = time.monotonic() + 30
    while context_window(server.endpoint) != 8192:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    settings.RECOLLECT_CONTEXT_WINDOW = 3000
    assert context_window(server.endpoint) == 3000


def test_only_a_public_address_is_taken_for_a_hosted_api():
    own = ["http://localhost:1234/v1", "http://192.168.1.4/v1", "http://ollama/v1", "http://gpu.example:11434/v1", ""]
    assert [url for url in [*own, "https://api.example/v1"] if window._is_hosted(url)] == ["https://api.example/v1"]
