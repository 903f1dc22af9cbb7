import csv
import io

import pytest
from django.test import Client

from inference.models import ModelCall
from routing.models import Trace


class Reader:
    """The dashboard, as one user who is logged in."""

    def __init__(self, api):
        self.api, self.user, self.client = api, api.user, Client()
        self.client.force_login(api.user)

    def page(self, path="/dashboard", **query):
        response = self.client.get(path, query)
        assert response.status_code == 200, response.content
        return response

    def text(self, path="/dashboard", **query):
        return self.page(path, **query).content.decode()

    def csv(self, path, **query):
        return list(csv.DictReader(io.StringIO(self.page(path, **query).content.decode("utf-8-sig"), newline="")))

    def panel(self, key, **query):
        """Its rows, by their first cell."""
        return {next(iter(row.values())): row for row in self.csv("/dashboard/figures.csv", panel=key, **query)}

    def targets(self, where, **query):
        rows = self.csv("/dashboard/figures.csv", panel="targets", **query)
        return {row["Measure"]: row["Value"] for row in rows if row["Where"] == where}


@pytest.fixture
def reader(api_for):
    ModelCall.objects.all().delete()  # an evaluation's calls outlive the rollback of the test that made them
    return lambda name, **fields: Reader(api_for(name, **fields))


@pytest.fixture
def operator(reader):
    return reader("olga", is_staff=True, is_superuser=True)


@pytest.fixture
def traced(db):
    """Stores a trace with the figures given, as though it had been asked at that time."""
    usual = {"operation": "search", "level": 2, "confidence": 1, "degraded": False, "latency_ms": 10}
    usual |= {"candidates": [], "sources": [], "memories": [], "stages": {}, "tokens_used": 0, "tokens_saved": 0}

    def store(user, at=None, **fields):
        trace = Trace.objects.create(user=user, **usual | fields)
        if at:
            Trace.objects.filter(pk=trace.pk).update(created_at=at)
        return trace

    return store
