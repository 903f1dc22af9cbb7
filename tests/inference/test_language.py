import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from core import breakers
from inference.llm import client, configuration, quirks, retries
from inference.llm.client import Completion, ModelFailure
from tests.scripted_model import TOKENS, Reply, completion, failure, scripted_model

TRIES = 1 + retries.RETRIES


@pytest.fixture
def model(settings):
    with scripted_model(settings) as model:
        yield model


def complete():
    return client.complete(system="Be brief.", user="Hello?", max_tokens=50)


def fail(times, cause):
    for _ in range(times):
        with pytest.raises(ModelFailure, match=cause):
            complete()


def test_it_sends_the_prompt_and_the_key_and_returns_text_and_tokens(model, settings):
    settings.OPENAI_API_KEY = "sk-test"
    model.says("Hello.")
    assert complete() == Completion("Hello.", TOKENS)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello?"}]
    assert model.requests == [{"model": "scripted", "messages": messages, "max_tokens": 50, "temperature": 0}]
    assert model.headers[0]["Authorization"] == "Bearer sk-test"


def test_without_a_model_it_says_that_none_is_set_up(db):
    fail(1, "no language model is set up")


def test_tokens_are_estimated_where_the_server_gives_none(model):
    model.says(completion("Hello.", usage=False))
    assert 0 < complete().tokens < 20


@pytest.mark.parametrize("text", ["<think>Hm.\nA greeting.</think>\nHello.", "Hm.</think>\n\nHello.", "Hel\0lo."])
def test_thoughts_and_nul_are_left_out(model, text):
    model.says(text)
    assert complete().text == "Hello."


@pytest.mark.parametrize("status", [429, 500, 503, 504, 529])
def test_a_passing_failure_is_retried(model, status):
    model.says(failure(status), failure(status), "Hello.")
    assert complete().text == "Hello."
    assert len(model.requests) == 3


def test_retries_come_to_an_end(model):
    model.says(failure(500))
    fail(1, "status 500")
    assert len(model.requests) == TRIES


@pytest.mark.parametrize(("status", "setting"), [(401, "OPENAI_API_KEY"), (404, "RECOLLECT_MODEL")])
def test_a_wrong_setting_is_named_and_not_retried(model, status, setting):
    model.says(failure(status))
    fail(1, setting)
    assert len(model.requests) == 1


def test_a_slow_model_times_out(model, settings):
    settings.RECOLLECT_MODEL_TIMEOUT = 0.1
    model.says(completion("Too late.", delay=30))
    fail(1, "within 0.1 seconds")
    assert len(model.requests) == 1


def test_a_server_that_has_stopped_cannot_be_reached(settings):
    with scripted_model(settings):
        pass
    fail(1, "could not be reached")


def test_the_breaker_opens_and_then_spares_the_server(model):
    model.says(failure(500))
    fail(breakers.FAILURES_TO_OPEN, "status 500")
    fail(2, "keeps failing")
    assert len(model.requests) == breakers.FAILURES_TO_OPEN * TRIES


def test_the_breaker_tries_again_after_a_while_and_recovers(model, monkeypatch):
    monkeypatch.setattr(breakers, "SECONDS_OPEN", 0.5)
    model.says(failure(500))
    fail(breakers.FAILURES_TO_OPEN, "status 500")
    time.sleep(0.55)
    fail(1, "status 500")
    fail(1, "keeps failing")
    model.says("Back.")
    time.sleep(0.55)
    assert [complete().text, complete().text] == ["Back.", "Back."]


def test_a_success_starts_the_count_of_failures_afresh(model):
    for _ in range(2):
        model.says(failure(401))
        fail(breakers.FAILURES_TO_OPEN - 1, "status 401")
        model.says("Hello.")
        assert complete().text == "Hello."


@pytest.mark.parametrize("status", [400, 413, 422])
def test_one_users_refused_requests_do_not_open_the_breaker_for_all(model, status):
    model.says(failure(status, "The prompt is too long."))
    fail(breakers.FAILURES_TO_OPEN + 1, "refused")
    model.says("Hello.")
    assert complete().text == "Hello."


def test_a_slow_request_does_not_hold_up_another(model):
    model.says(completion("Slow.", delay=30), "Quick.")
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(complete)
        while not model.requests and not slow.done():
            time.sleep(0.01)
        time.sleep(0.05)
        assert complete().text == "Quick."
        assert not slow.done()
        model.closing.set()


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<html>Welcome</html>", content_type="text/html"),
        Reply("{not json"),
        Reply("[]"),
        Reply("null"),
        Reply("{}"),
        Reply('{"choices": []}'),
        Reply('{"choices": [{"message": null}]}'),
        Reply('{"choices": [{"message": {"content": 7}}]}'),
        completion(None),
        completion("  "),
        completion("<think>Never finished"),
    ],
)
def test_garbage_is_a_failure_with_a_cause(model, reply):
    model.says(reply)
    fail(1, "reply was (not a chat completion|empty)")


@pytest.mark.parametrize("total", ["-5", "99999999999999", '"many"', "null", "1e999"])
def test_an_absurd_count_of_tokens_is_replaced_by_an_estimate(model, total):
    model.says(Reply(f'{{"choices": [{{"message": {{"content": "Hello."}}}}], "usage": {{"total_tokens": {total}}}}}'))
    assert 0 < complete().tokens < 20


def test_a_reasoning_model_gets_its_own_parameters_from_then_on(model):
    model.says(failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."), "Hello.")
    assert [complete().text, complete().text] == ["Hello.", "Hello."]
    assert len(model.requests) == 3
    for request in model.requests[1:]:
        assert request.keys() == {"model", "messages", "max_completion_tokens"}
        assert request["max_completion_tokens"] == 50 + quirks.THINKING_TOKENS


def test_a_limit_that_is_only_too_large_does_not_make_it_a_reasoning_model(model):
    model.says(failure(400, "max_tokens is too large: 32000. This model supports at most 4096."), "Hello.")
    fail(1, "refused")
    assert complete().text == "Hello."
    assert model.requests[-1]["max_tokens"] == 50


def test_the_fallback_answers_when_the_model_fails(model, settings):
    settings.RECOLLECT_FALLBACK_MODEL = "spare"
    model.says(lambda body: "From the spare." if body["model"] == "spare" else failure(500))
    assert complete().text == "From the spare."
    model.says(lambda body: failure(401 if body["model"] == "spare" else 500))
    fail(1, "status 500")


def test_the_servers_models_are_listed_after_ours_and_not_asked_for_each_time(model):
    model.names = ["other", "scripted"]
    assert [configuration.model_names() for _ in range(5)] == [["scripted", "other"]] * 5
    assert len(model.listings) <= 2  # the minute may turn


def test_our_models_are_listed_even_if_the_server_is_down(settings):
    with scripted_model(settings):
        pass
    assert configuration.model_names() == ["scripted"]


def test_completions_reuse_one_connection(model):
    for _ in range(3):
        complete()
    assert len(model.connections) == 1
