"""Metrics and logs: what they tell, and that they hold nobody's words and no key."""

import json
import logging

import pytest
from asgiref.sync import async_to_sync
from channels.testing import HttpCommunicator
from django.core.handlers.asgi import ASGIHandler
from django.db import IntegrityError, transaction
from prometheus_client import REGISTRY

from accounts.models import User
from memproject.monitoring.logs import Formatter
from memproject.monitoring.requests import observed
from tests.chat.talking import commits
from tests.scripted_model import scripted_model, streamed

CANARY = "zqcanary"


@pytest.fixture
def logged(caplog):
    caplog.handler.setFormatter(Formatter(as_json=True))
    caplog.set_level(logging.INFO, "memproject.monitoring.requests")
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


@async_to_sync
async def served(method, path, key="", body=None):
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {key}".encode())]
    headers.append((b"content-type", b"application/json"))
    caller = HttpCommunicator(observed(ASGIHandler()), method, path, json.dumps(body).encode(), headers)
    response = await caller.get_response(60)
    await caller.wait(60)
    return response


def counted(name, **labels):
    return REGISTRY.get_sample_value(f"recollect_{name}_total", labels) or 0


def test_metrics_need_their_own_token(ada, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.RECOLLECT_METRICS_TOKEN = "scraper"
    assert [each.get("/metrics").status_code for each in (client, ada.client)] == [401, 401]
    assert "recollect_database_up 1" in client.get("/metrics", headers={"Authorization": "Bearer scraper"}).text


@commits
def test_requests_are_counted_and_logged_by_route_and_never_by_address(ada, settings, logged):
    settings.RECOLLECT_METRICS_TOKEN = f"{CANARY}-token"
    missing = {"route": "/v1/memories/<str:id>", "method": "GET", "status": "404"}
    before = counted("http_requests", **missing), counted("answers", level="2", degraded="false")
    ada.save(f"The {CANARY} is in the shed.")
    served("POST", "/v1/memory/protocol/search", ada.key, {"query": CANARY})
    for path in (f"/v1/memories/{CANARY}", f"/v1/memories?q={CANARY}", f"/{CANARY}", f"/password/{CANARY}/{CANARY}"):
        served("GET", path, ada.key)
    served("POST", f"/join/{CANARY}")  # which Django's CSRF check logs with its address
    served(CANARY, "/health")
    metrics = served("GET", "/metrics", settings.RECOLLECT_METRICS_TOKEN)["body"].decode()

    after = counted("http_requests", **missing), counted("answers", level="2", degraded="false")
    assert after == (before[0] + 1, before[1] + 1)
    assert 'method="other",route="/health"' in metrics and 'route="unknown"' in metrics
    requests = [line for line in logged() if line["message"] == "request"]
    assert len(requests) == 8 and requests[1].items() >= {**missing, "status": 404}.items()
    assert any(line["logger"] == "django.security.csrf" for line in logged())
    assert not [secret for secret in (CANARY, ada.key) if secret.lower() in f"{metrics} {logged()}".lower()]


def test_a_crash_is_logged_with_its_place_and_without_its_values(ada, logged, monkeypatch, caplog):
    def crash(**_):
        with pytest.raises(IntegrityError) as raised, transaction.atomic():
            User.objects.bulk_create([User(username=CANARY), User(username=CANARY)])
        raise KeyError(ada.key) from raised.value

    monkeypatch.setattr("memories.api.views.add_memories", crash)
    ada.client.raise_request_exception = False
    assert ada.post("/v1/memories", {"content": CANARY}).status_code == 500
    (line,) = logged()
    assert line["message"] == "Status 500 for /v1/memories"
    assert all(part in line["exception"] for part in ("UniqueViolation [23505]", "in crash", "KeyError"))
    plain, verbatim = (Formatter(verbatim=verbatim).format(caplog.records[0]) for verbatim in (False, True))
    assert all(secret in verbatim and secret not in f"{line} {plain}" for secret in (CANARY, ada.key))


def test_a_librarys_message_is_logged_without_its_values(logged):
    logging.getLogger("daphne.server").warning("Connection %s took too long", f"/v1/memories?q={CANARY}")
    logging.getLogger("pypdf").warning(f"Unexpected {CANARY}")
    first, second = (line["message"] for line in logged())
    assert first.startswith("Connection … took too long") and second.startswith("Reported at test_monitoring.py:")


@commits
def test_a_model_servers_error_is_logged_without_its_words(ada, settings, logged):
    with scripted_model(settings) as model:
        model.says(streamed({"error": {"message": f"Cannot read {CANARY}"}}))
        ada.post("/api/v1/chat", {"message": f"Write a poem on {CANARY}."})
    assert "No answer from" in str(logged()) and CANARY not in str(logged())
