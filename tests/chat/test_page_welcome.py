"""The empty state, and the sample that it offers."""

import pytest

from chat.sample import QUESTIONS

SAMPLE = "/api/v1/sample"


def everything(api):
    return api.get("/v1/memories", limit=100).json()["results"]


@pytest.mark.parametrize("is_owner", [True, False])
def test_without_a_model_the_owner_is_led_to_connect_one_and_others_to_ask(api_for, client, is_owner):
    client.force_login(api_for("ada", is_superuser=is_owner).user)
    page = client.get("/").text
    assert 'href="/import"' in page
    assert ("Connect a model" in page, "Ask the owner" in page) == (is_owner, not is_owner)


def test_the_sample_is_stored_once_in_its_workspace_and_is_nobodys_identity(ada, bob):
    assert ada.ok(SAMPLE, {}) == {"workspace": "sample", "questions": QUESTIONS}
    stored = everything(ada)
    ada.ok(SAMPLE, {})
    assert everything(ada) == stored
    assert {memory["type"] for memory in stored} == {"note", "pattern", "procedure", "message"}
    assert {(memory["workspace"], memory["anchor"]) for memory in stored} == {("sample", False)}
    assert everything(bob) == []


def test_the_sample_answers_its_own_questions(ada):
    ada.ok(SAMPLE, {})
    for question, expected in zip(QUESTIONS, ["Nadia", "Andorinha", "3 notes", "Porto"], strict=True):
        assert expected in ada.ask(question)["text"]


def test_removing_the_sample_spares_the_users_own_and_it_can_be_loaded_again(ada):
    ada.ok(SAMPLE, {})
    size = len(everything(ada))
    own = ada.save("My own note.", workspace="sample")
    assert ada.send("DELETE", SAMPLE).status_code == 204
    assert everything(ada) == [own]
    assert ada.get("/v1/conversations").json()["count"] == 0
    ada.ok(SAMPLE, {})
    assert len(everything(ada)) == size + 1
