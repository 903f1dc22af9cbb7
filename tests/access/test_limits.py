import pytest
from django.test import Client
from django.utils import timezone

from accounts.models import Counter
from tests.access.edges import over_mcp, over_socket
from tests.scripted_model import TOKENS
from tests.statements import statements

KEYS, ME = "/api/v1/auth/keys", "/api/v1/auth/me"
STORY = {"type": "message", "message": "Tell me a story."}


def limited(api, **limits):
    key = api.ok(KEYS, limits)["key"]
    return key, Client(headers={"Authorization": f"Bearer {key}"})


def post(client, path, body, **headers):
    return client.post(path, body, "application/json", headers=headers)


def test_past_its_rate_a_key_waits_on_every_edge_and_other_keys_do_not(owner):
    key, client = limited(owner, requests_per_minute=3)
    assert client.get(ME).status_code == over_mcp(key, "tools/list")[0] == 200
    allowed, [refused] = over_socket(key, [{"type": "resume"}, STORY])
    assert (allowed[0]["error"]["code"], refused["error"]["code"]) == ("unknown_request", "rate_limit_exceeded")
    assert 0 < refused["retry_after"] <= 60

    status, headers, body = over_mcp(key, "tools/list")
    assert (status, list(body), 0 < int(headers[b"retry-after"]) <= 60) == (429, ["error"], True)
    for response in (client.get(ME), post(client, "/api/v1/chat", STORY), post(client, "/v1/chat/completions", {})):
        assert (response.status_code, response.json()["error"]["type"]) == (429, "rate_limit_error")
        assert 0 < int(response["Retry-After"]) <= 60
    assert owner.get(ME).status_code == 200

    Counter.objects.update(ends_at=timezone.now())
    assert [client.get(ME).status_code for _ in range(4)] == [200, 200, 200, 429]


def test_every_way_to_the_model_draws_on_the_budget(owner, model):
    owner.save("The lantern is in the shed.")
    key, client = limited(owner, tokens_per_day=6 * TOKENS)
    about = {"query": "Where is the lantern?"}
    unstored = {"model": "recollect-no-memory", "messages": [{"role": "user", "content": "Hi"}]}
    ways = [
        lambda: post(client, "/v1/memory/protocol/synthesize", about),
        lambda: post(client, "/v1/tools/kb_synthesize", {"arguments": about}),
        lambda: over_mcp(key, "tools/call", name="kb_synthesize", arguments={"query": "Is the lantern in the shed?"}),
        lambda: post(client, "/v1/chat/completions", unstored),
        lambda: post(client, "/api/v1/chat", STORY | {"private": True}),
        lambda: over_socket(key, [STORY]),
    ]
    for count, way in enumerate(ways, 1):
        way()
        assert Counter.objects.get().used == count * TOKENS == len(model.requests) * TOKENS
    refused = post(client, "/api/v1/chat", STORY)
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "token_budget_spent")
    assert 3600 < int(refused["Retry-After"]) <= 86_400
    Counter.objects.update(ends_at=timezone.now())
    assert client.get(ME).status_code == 200


def test_the_users_of_a_gateway_share_its_keys_budget(api_for, model):
    _, client = limited(api_for("holder", is_staff=True), gateway=True, tokens_per_day=1)
    post(client, "/v1/memories", {"content": "The lantern is in the shed."}, x_recollect_user="ann")
    asked = post(client, "/v1/memory/protocol/synthesize", {"query": "Where is the lantern?"}, x_recollect_user="ann")
    assert (asked.status_code, client.get(ME, headers={"X-Recollect-User": "ben"}).status_code) == (200, 429)


def test_a_key_with_limits_cannot_make_one_without(ada):
    assert post(limited(ada, tokens_per_day=5)[1], KEYS, {}).status_code == 403
    assert [key["tokens_per_day"] for key in ada.get(KEYS).json()["results"]] == [5, None]


@pytest.mark.parametrize("value", [0, 2**31, "5"])
def test_a_limit_must_be_a_whole_number_that_can_be_stored(ada, value):
    assert ada.post(KEYS, {"requests_per_minute": value}).json()["error"]["param"] == "requests_per_minute"


def test_a_key_without_limits_is_never_counted(ada, model):
    ada.save("The lantern is in the shed.")
    with statements() as ran:
        assert ada.run("synthesize", query="Where is the lantern?")["tokens_used"]
    tables = [sql for sql in ran if "accounts_counter" in sql or "accounts_apikey" in sql]
    assert len(tables) == 1
