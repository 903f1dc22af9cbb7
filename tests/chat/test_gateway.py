"""One key for all the users of a client. The websocket's part is in test_websocket.py."""

import pytest
from django.test import Client

from accounts.models import User
from tests.chat.completing import complete, post, stored, text_of
from tests.chat.talking import commits

pytestmark = commits
FACT, QUESTION = "My bike is green.", "What colour is my bike?"


@pytest.fixture
def gateway(api_for):
    api = api_for("owner", is_staff=True)
    api.save("My bike is purple.")
    key = api.ok("/api/v1/auth/keys", {"name": "Open WebUI", "gateway": True})["key"]
    api.client = Client(headers={"Authorization": f"Bearer {key}"})
    return api


@pytest.mark.parametrize(
    "naming",
    [
        lambda name: {"headers": {"X-OpenWebUI-User-Id": name}, "user": "ignored"},
        lambda name: {"headers": {"X-Recollect-User": name}},
        lambda name: {"user": name},
    ],
)
def test_users_of_a_gateway_key_are_apart_from_each_other_and_from_its_holder(gateway, naming):
    complete(gateway, FACT, **naming("ann"))
    own, other, namesake = (text_of(complete(gateway, QUESTION, **naming(name))) for name in ("ann", "Ann", "owner"))
    assert "green" in own
    assert "green" not in other and "purple" not in own + other + namesake


def test_a_name_is_one_user_in_a_header_and_in_a_body_and_over_rest(gateway):
    complete(gateway, FACT, user="Zoë à")
    as_sent = "Zoë à".encode().decode("latin-1")
    own, other = (gateway.client.get("/v1/memories", headers={"X-Recollect-User": n}).json() for n in (as_sent, "ben"))
    assert ([each["content"] for each in own["results"]], other["count"]) == ([FACT], 0)
    path = f"/v1/memories/{own['results'][0]['id']}"
    assert gateway.client.delete(path, headers={"X-Recollect-User": "ben"}).status_code == 404


def test_without_a_name_it_reaches_no_memory(gateway, model):
    refused = [post(gateway, QUESTION), post(gateway, QUESTION, user="x" * 256), gateway.get("/v1/memories")]
    refused += [gateway.post("/api/v1/chat", {"message": QUESTION}), gateway.get("/api/v1/auth/keys")]
    assert {(each.status_code, each.json()["error"]["code"]) for each in refused} == {(400, "missing_user")}
    assert gateway.get("/v1/models").status_code == 200
    complete(gateway, QUESTION, model="recollect-no-memory")
    assert model.systems == [""]


def test_an_ordinary_key_ignores_forwarded_names(ada):
    complete(ada, FACT, {"X-OpenWebUI-User-Id": "ann", "X-Recollect-User": "ann"}, user="ann")
    assert (stored(ada)[0][0], User.objects.count()) == (FACT, 1)


def test_only_staff_make_and_keep_a_gateway_key(ada, gateway):
    body = {"name": "Mine", "gateway": True}
    assert ada.post("/api/v1/auth/keys", body).status_code == 403
    as_member = gateway.client.post("/api/v1/auth/keys", body, "application/json", headers={"X-Recollect-User": "ann"})
    assert as_member.status_code == 403
    User.objects.filter(username="owner").update(is_staff=False)
    assert post(gateway, FACT, user="ann").status_code == 403


def test_a_user_who_is_switched_off_is_refused(gateway):
    complete(gateway, FACT, user="ann")
    User.objects.exclude(username="owner").update(is_active=False)
    assert (post(gateway, FACT, user="ann").status_code, post(gateway, FACT, user="ben").status_code) == (403, 200)
