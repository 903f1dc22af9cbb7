import json

import pytest

from memories.models import Conversation, Memory

WRITES = ["/v1/memories", "/v1/conversations", "/api/v1/auth/keys", "/api/v1/auth/login"]


def refusal(response, status=400):
    assert response.status_code == status, response.content
    error = response.json()["error"]
    assert error.keys() == {"message", "type", "param", "code"}
    assert not Memory.objects.exists() and not Conversation.objects.exists()
    return error


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"content": ', "not valid JSON"),
        (b'{"content": NaN}', "NaN"),
        (b'{"content": "caf\xe9"}', "UTF-8"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        (b"null", "JSON object"),
        (b'"tea"', "JSON object"),
        (b"0", "JSON object"),
        (b"false", "JSON object"),
        (b"[1]", "JSON object"),
    ],
)
def test_a_body_that_is_no_json_object_is_a_400_that_says_why(ada, body, cause):
    for path in WRITES:
        assert cause in refusal(ada.client.post(path, body, "application/json"))["message"]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("content", [None, "", " \n", 5, True, ["tea"], {}, "x" * 1_000_001]),
        ("type", [None, "", "poem", 1, [], {}]),
        ("workspace", [1, [], {}]),
        ("timestamp", [1, "", "soon", "2026-02-30", "0001-01-01T00:00:00+14:00", "9999-12-31", [], True]),
        ("metadata", ["{}", [], 1, {"big": "x" * 70_000}, json.loads('{"a":' * 50 + "1" + "}" * 50)]),
        ("external_id", [1, "x" * 256]),
        ("speaker", [1, "x" * 101]),
        ("role", ["system", 1]),
        ("anchor", ["true", 1, None]),
        ("contnet", ["tea"]),
    ],
)
def test_a_wrong_value_in_a_memory_is_a_400_that_names_the_field(ada, field, values):
    for value in values:
        error = refusal(ada.post("/v1/memories", {"content": "Tea.", field: value}))
        assert error["param"] == field
        assert field in error["message"]


@pytest.mark.parametrize(
    ("body", "param"),
    [
        ({}, "messages"),
        ({"messages": None}, "messages"),
        ({"messages": []}, "messages"),
        ({"messages": "hi"}, "messages"),
        ({"messages": {"role": "user"}}, "messages"),
        ({"messages": [None]}, "messages[0]"),
        ({"messages": ["hi"]}, "messages[0]"),
        ({"messages": [{"content": "hi"}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": "hi"}, {"role": "user", "content": 5}]}, "messages[1].content"),
        ({"messages": [{"role": "user", "content": "hi"}], "title": 5}, "title"),
    ],
)
def test_a_wrong_value_in_a_conversation_is_a_400_that_gives_its_path(ada, body, param):
    assert refusal(ada.post("/v1/conversations", body))["param"] == param


def test_an_empty_body_names_what_is_required(ada):
    assert refusal(ada.post("/v1/memories"))["param"] == "content"


def test_a_number_too_large_for_json_is_refused(ada):
    response = ada.client.post("/v1/memories", '{"content": "x", "metadata": {"n": 1e999}}', "application/json")
    assert refusal(response)["param"] == "metadata"


def test_an_oversized_body_is_a_413_that_gives_the_limit(ada):
    assert "10 MB" in refusal(ada.post("/v1/memories", {"content": "x" * 11 * 2**20}), 413)["message"]


def test_a_form_is_told_to_be_json(ada):
    assert "application/json" in refusal(ada.client.post("/v1/memories", {"content": "Tea."}), 415)["message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_writes_it_is_read(ada, encoding):
    response = ada.client.post("/v1/memories", '{"content": "Café"}'.encode(encoding), "application/json")
    assert response.json()["content"] == "Café"


def test_a_wrong_method_or_address_has_the_error_shape_and_no_redirect(ada):
    assert "PUT" in refusal(ada.send("PUT", "/v1/memories"), 405)["message"]
    assert "trailing slash" in refusal(ada.get("/v1/memories/"), 404)["message"]
    assert refusal(ada.get("/v1/nothing"), 404)["type"] == "not_found_error"


def test_the_answer_is_json_whatever_is_accepted(ada):
    assert ada.client.get("/v1/memories", headers={"Accept": "text/html"}).json()["count"] == 0
