"""The benchmarks' parts that depend on the schema or on chat's internals, at the smallest size."""

import pytest

from benchmarks import chat_memory
from benchmarks.speed import dashboard_data
from routing.models import Trace


@pytest.mark.django_db(transaction=True)
def test_the_dashboard_benchmark_fills_the_current_schema(ada, client):
    store = dashboard_data.fill("ada", 1000, 10)
    client.force_login(ada.user)
    assert Trace.objects.count() == 1001
    assert {client.get(path).status_code for path in ("/dashboard", f"/dashboard/traces/{store['trace']}")} == {200}


def test_the_retention_benchmark_finds_facts_in_the_prompt(db, monkeypatch):
    monkeypatch.setattr(chat_memory, "TURNS", 25)
    (probes,) = chat_memory.probes(1)
    assert sum(probe.is_kept for probe in probes) > len(probes) / 2
