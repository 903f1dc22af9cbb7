"""The benchmarks' parts that depend on the schema, at the smallest size."""

import pytest

from benchmarks.speed import dashboard_data
from routing.models import Trace


@pytest.mark.django_db(transaction=True)
def test_the_dashboard_benchmark_fills_the_current_schema(ada, client):
    store = dashboard_data.fill("ada", 1000, 10)
    client.force_login(ada.user)
    assert Trace.objects.count() == 1001
    assert {client.get(path).status_code for path in ("/dashboard", f"/dashboard/traces/{store['trace']}")} == {200}
