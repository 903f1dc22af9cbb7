"""A round trip to PostgreSQL costs about as much as ranking, so their number is part of the design."""

import pytest
from django.db import connection

# What is read at most once every few seconds, for all requests.
CACHED = ("experiments_experiment", "memories_fittedranker")


def round_trips(api, query, **fields):
    sent = []

    def record(execute, statement, *rest):
        sent.append(statement)
        return execute(statement, *rest)

    api.search("warm up")  # the first read finishes what the writes left
    with connection.execute_wrapper(record):
        assert api.search(query, **fields)
    return [statement for statement in sent if not any(table in statement for table in CACHED)]


@pytest.fixture
def stored(ada):
    said = enumerate(["Noor", "Ivo"] * 30)
    turns = [{"role": "user", "speaker": speaker, "content": f"Is bed {n} for beans?"} for n, speaker in said]
    ada.ok("/v1/conversations", {"messages": turns})
    ada.save("The beans need a trellis.", workspace="garden")
    return ada


@pytest.mark.parametrize("limit", [1, 50])
def test_a_search_takes_eight_round_trips_however_many_hits_it_returns(stored, limit):
    # The key, the shares, postings, vectors, candidates, later versions, texts and the trace.
    assert len(round_trips(stored, "What did Noor ask about the beans?", limit=limit)) <= 8


def test_a_period_adds_one(stored):
    assert len(round_trips(stored, "What did Noor ask about the beans today?")) <= 9
