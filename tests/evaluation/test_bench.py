import io
import json

import pytest
from django.core.management import call_command


@pytest.mark.slow
def test_bench_measures_every_kind_of_request_on_a_scratch_instance():
    output = io.StringIO()
    call_command("bench", "--messages=50", "--requests=4", "--json", stdout=output)
    report = json.loads(output.getvalue())
    assert report["messages"] == 50
    assert report["requests"]["search"]["count"] == report["requests"]["level 1: count"]["count"] == 4
    assert report["megabytes"]["all_processes"] > 100
    assert report["requests"]["chat: first token"]["count"] > 0
    assert (report["streams"]["completed"], report["streams"]["all_open_together"]) == (50, True)
    ways = report["tools"]["ways"]
    assert [way["cache_hits"] > 0 for way in ways.values()] == [False, False, False, True]
    assert [way["connections_opened"] > 0 for way in ways.values()] == [True, False, False, False]
    assert report["tools"]["context"]["count"] == 4
    outages = report["tools"]["outages"]
    assert all(each["useful"] >= outages["nothing"]["useful"] > 0.8 for each in outages.values()), outages
    assert [name for name, each in outages.items() if not each["explained"]] == ["nothing"]
