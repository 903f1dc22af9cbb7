import pytest
from django.test import Client

from accounts.models import ApiKey

KEYS = "/api/v1/auth/keys"


def me(key):
    return Client().get("/api/v1/auth/me", headers={"Authorization": f"Bearer {key}"})


def test_a_new_key_works_and_is_shown_only_once(ada):
    made = ada.ok(KEYS, {"name": "laptop"})
    assert me(made["key"]).json()["username"] == "ada"
    listed = ada.get(KEYS)
    assert [key["name"] for key in listed.json()["results"]] == ["laptop", "tests"]
    assert made["key"] not in listed.text


def test_a_key_needs_no_name(ada):
    assert ada.ok(KEYS, None)["name"] == "API key"


def test_what_is_stored_of_a_key_does_not_open_the_account(ada):
    row = ApiKey.objects.values().get()
    assert ada.key not in str(row)
    assert me(row["digest"]).status_code == me(row["prefix"]).status_code == 401


def test_a_revoked_key_stops_working_at_once(ada):
    made = ada.ok(KEYS, {})
    assert me(made["key"]).status_code == 200
    assert ada.send("DELETE", f"{KEYS}/{made['id']}").status_code == 204
    assert me(made["key"]).json()["error"]["code"] == "invalid_api_key"
    assert ada.get(KEYS).json()["count"] == 1


def test_someone_elses_key_is_as_missing_as_one_that_never_was(ada, bob):
    theirs = bob.send("DELETE", f"{KEYS}/{ada.user.keys.get().pk}")
    missing = bob.send("DELETE", f"{KEYS}/{10**30}")
    assert (theirs.status_code, theirs.json()) == (404, missing.json())
    assert me(ada.key).status_code == 200


def test_the_key_of_an_inactive_user_is_refused(ada):
    ada.user.is_active = False
    ada.user.save()
    assert me(ada.key).status_code == 401


def test_the_use_of_a_key_is_noted(ada):
    assert ada.user.keys.get().last_used_at is None
    assert ada.get(KEYS).json()["results"][0]["last_used_at"]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer ", "Bearer rk_wrong", "Bearer é", "Basic YWRhOg=="])
def test_a_missing_or_wrong_key_is_a_401_that_asks_for_one(db, client, header):
    response = client.get("/v1/memories", headers={"Authorization": header})
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")
    assert response.json()["error"]["type"] == "authentication_error"
