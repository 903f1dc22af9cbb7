"""One process with a real Redis. `tests/memproject/test_scaling.py` has several."""

import json
import queue
import threading

import pytest
from django.core.cache import cache

from accounts.keys import create_key
from accounts.models import Counter
from benchmarks.faults.services import Redis
from chat import runner
from core.crypto import decrypt
from core.redis import channel_layer, connection
from memproject.doctor import checks
from memproject.launcher.programs import find_program
from tests.access.edges import over_socket
from tests.chat.talking import commits, say
from tests.memproject.instances import wait_for
from tests.scripted_model import scripted_model
from tests.transfer.importing import chat, imported


@pytest.fixture
def redis(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0)
    with Redis(find_program("redis-server"), tmp_path) as redis:
        settings.REDIS_URL = redis.url
        settings.CACHES = {"default": {"BACKEND": "core.redis.cache.SharedCache"}}
        yield redis
    wait_for(lambda: not channel_layer.is_listening())


@pytest.fixture
def listening(redis):
    if not any(thread.name == "redis-listener" for thread in threading.enumerate()):
        channel_layer.start_listening()
    wait_for(channel_layer.is_listening)


def from_elsewhere(topic, **message):
    channel_layer._send(json.dumps(["another process", topic, message]))


def everything_in_redis():
    return {name: connection.client().get(name) for name in connection.client().scan_iter()}


def test_clearing_the_cache_leaves_counts_and_the_keys_of_others(redis, ada):
    limited = {"Authorization": f"Bearer {create_key(user=ada.user, name='slow', requests_per_minute=1)[1]}"}
    connection.client().set("someone else's", 1)
    cache.set("kept", "The spare key is with Nadia.")
    assert cache.get("kept") == "The spare key is with Nadia." and not cache.add("kept", "")
    assert "Nadia" not in str(everything_in_redis())
    assert ada.client.get("/v1/memories", headers=limited).status_code == 200

    cache.clear()
    refused = ada.client.get("/v1/memories", headers=limited)
    assert (cache.get("kept"), connection.client().get("someone else's")) == (None, b"1")
    assert refused.status_code == 429 and 0 < int(refused["Retry-After"]) <= 60
    assert not Counter.objects.exists()


def test_a_value_that_was_not_sealed_here_is_never_unpickled(redis):
    cache.set("kept", 1)
    (name,) = everything_in_redis()
    connection.client().set(name, b"\x80\x04K\x02.")
    assert cache.get("kept", "missing") == "missing"


def test_without_redis_all_goes_on_and_limits_hold_and_it_is_used_again_once_back(redis, ada):
    limited = {"Authorization": f"Bearer {create_key(user=ada.user, name='slow', requests_per_minute=1)[1]}"}
    redis.kill()
    assert [ada.client.get("/v1/memories", headers=limited).status_code for _ in range(2)] == [200, 429]
    assert ada.send("DELETE", f"/v1/memories/{ada.save('Tea at four.')['id']}").status_code == 204
    cache.set("kept", 1)
    assert cache.get("kept") is None
    assert [finding.state for finding in checks.redis()] == ["warn"]
    redis.start()
    cache.set("kept", 1)
    assert cache.get("kept") == 1
    assert [finding.state for finding in checks.redis()] == ["ok"]


@commits
def test_a_cached_decision_cannot_be_read_with_the_instances_secret_and_goes_with_a_deletion(redis, ada, bob, settings):
    settings.RECOLLECT_GATE = "model"
    decision, asked = json.dumps({"needs_retrieval": True, "search_query": "Nadia's spare key"}), []
    with scripted_model(settings) as model:
        model.says(lambda body: "An answer." if body.get("stream") else asked.append(body) or decision)
        say(ada, "I am locked out, help!"), say(ada, "I am locked out, help!")
    ((name, sealed),) = everything_in_redis().items()
    assert len(asked) == 1 and b"Nadia" not in decrypt(sealed, name.decode())
    for api, left in ((bob, [name]), (ada, [])):
        api.send("DELETE", f"/v1/memories/{api.save('Tea at four.')['id']}")
        assert list(everything_in_redis()) == left


@commits
def test_forgetting_and_an_imports_progress_are_announced(redis, ada):
    subscription = connection.client().pubsub(ignore_subscribe_messages=True)
    subscription.subscribe(channel_layer._name())
    job = imported(ada, [chat("a", "Hello there.", "Hello.")], embed=True)
    ada.send("DELETE", f"/v1/memories/{ada.save('Tea at four.')['id']}")
    topics = []

    def has_heard_the_last():
        while heard := subscription.get_message():
            topics.append(json.loads(decrypt(heard["data"], channel_layer._name()))[1])
        return "forgotten" in topics

    wait_for(has_heard_the_last)
    assert job["status"] == "done" and topics[0].startswith("import.")


@commits
@pytest.mark.parametrize("is_heard", [True, False])
def test_a_turn_cannot_be_replayed_once_another_process_may_have_forgotten_its_source(redis, listening, ada, is_heard):
    ada.save("The spare key is with Nadia.")
    turn = {"type": "message", "message": "Who has the spare key?", "request_id": "r"}
    assert "Nadia" in over_socket(ada.key, [turn, {"type": "resume", "request_id": "r"}])[1][-1]["response"]
    from_elsewhere("forgotten", users=[ada.user.pk]) if is_heard else redis.kill()
    wait_for(lambda: runner.find(ada.user.pk, "r") is None, 30)  # it would expire after 60 s anyway


def test_a_listener_hears_again_after_a_restart_and_knows_that_it_may_have_missed_something(redis, listening):
    heard = queue.Queue()
    with (
        channel_layer.subscribed("news", heard.put),
        channel_layer.subscribed(channel_layer.GAP, lambda _: heard.put("gap")),
    ):
        redis.kill()
        assert heard.get(timeout=60) == "gap"
        redis.start()
        wait_for(channel_layer.is_listening)
        from_elsewhere("news", number=1)
        assert list(iter(lambda: heard.get(timeout=60), {"number": 1})) == ["gap"]
