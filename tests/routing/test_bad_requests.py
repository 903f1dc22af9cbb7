import pytest

from routing.models import Trace

PROTOCOL = "/v1/memory/protocol"


@pytest.mark.parametrize(
    ("path", "body", "param"),
    [
        (PROTOCOL, {}, "query"),
        (PROTOCOL, {"query": ""}, "query"),
        (PROTOCOL, {"query": " \n"}, "query"),
        (PROTOCOL, {"query": "\0"}, "query"),
        (PROTOCOL, {"query": None}, "query"),
        (PROTOCOL, {"query": 7}, "query"),
        (PROTOCOL, {"query": ["tea"]}, "query"),
        (PROTOCOL, {"query": "x" * 50_001}, "query"),
        (PROTOCOL, {"query": "tea", "auto_level": "perhaps"}, "auto_level"),
        (PROTOCOL, {"query": "tea", "max_results": 0}, "max_results"),
        (PROTOCOL, {"query": "tea", "max_results": "ten"}, "max_results"),
        (PROTOCOL, {"query": "tea", "context": "work"}, "context"),
        (PROTOCOL, {"query": "tea", "context": {"workspace": 3}}, "context.workspace"),
        (f"{PROTOCOL}/get", {"entity_id": 5}, "entity_id"),
        (f"{PROTOCOL}/count", {"type": "poem"}, "type"),
        (f"{PROTOCOL}/exists", {"date_from": "soon"}, "date_from"),
        (f"{PROTOCOL}/check", {"claim": ""}, "claim"),
        (f"{PROTOCOL}/search", {"query": "tea", "limit": -1}, "limit"),
        (f"{PROTOCOL}/search", {"query": "tea", "strategy": "magic"}, "strategy"),
        (f"{PROTOCOL}/suggest", {"context": {}}, "context"),
        (f"{PROTOCOL}/neighbors", {}, "entity_id"),
        (f"{PROTOCOL}/cluster", {"query": 1}, "query"),
        (f"{PROTOCOL}/synthesize", {"query": "tea", "max_tokens": 0}, "max_tokens"),
        (f"{PROTOCOL}/summarize", {"entity_ids": []}, "query"),
        (f"{PROTOCOL}/explain", {"entity_ids": "mem_1"}, "entity_ids"),
        (f"{PROTOCOL}/reason", {"query": "tea", "max_steps": 1000}, "max_steps"),
        ("/v1/route", {"message": ""}, "message"),
        ("/v1/route", {"message": {"text": "hi"}}, "message"),
    ],
)
def test_a_bad_field_gets_a_400_that_names_it(ada, path, body, param):
    response = ada.post(path, body)
    assert response.status_code == 400
    assert response.json()["error"]["param"] == param
    assert param in response.json()["error"]["message"]
    assert not Trace.objects.exists()


@pytest.mark.parametrize(("body", "cause"), [('{"query": ', "JSON"), ('["tea"]', "object")])
def test_a_body_that_is_not_a_json_object_gets_a_400_that_says_so(ada, body, cause):
    response = ada.client.post(PROTOCOL, body, "application/json")
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize("path", [PROTOCOL, f"{PROTOCOL}/count", "/v1/route"])
def test_a_key_is_needed(client, db, path):
    assert client.post(path, {}, "application/json").status_code == 401


@pytest.mark.parametrize("query", ["?", "the", "🙂", "tea\0 \ud83d", "%_\\", "notes on '%'", "why " * 3000])
def test_an_odd_query_is_answered(ada, notes, query):
    assert ada.ask(query)["text"]


def test_more_than_can_be_summarized_is_refused_before_any_model_call(ada, model, monkeypatch):
    monkeypatch.setattr("routing.context.documents.MAX_SUMMARY_BYTES", 1000)
    response = ada.post(f"{PROTOCOL}/summarize", {"entity_ids": [ada.save("Long. " * 200)["id"]]})
    assert (response.status_code, response.json()["error"]["param"], model.requests) == (400, "entity_ids", [])
