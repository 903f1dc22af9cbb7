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


@pytest.mark.slow
def test_bench_scale_times_both_sizes_and_compares_with_an_exact_scan():
    output = io.StringIO()
    call_command("bench_scale", "notes", "--memories=8000", "--total=9000", "--requests=4", "--json", stdout=output)
    report = json.loads(output.getvalue())
    assert [times["count"] for times in report["requests"]["search"].values()] == [4, 4]
    assert list(report["searches_a_second"]) == ["800", "8000"]
    assert report["recall"]["exact"] > 0.3
    assert report["recall"]["same_hits"] > 0.5


@pytest.mark.slow
def test_bench_recall_scores_what_it_stored_through_http():
    output = io.StringIO()
    call_command("bench_recall", "chats", "--strategy=default", "--strategy=keyword", "--json", stdout=output)
    strategies = json.loads(output.getvalue())["strategies"]
    assert strategies["default"]["recall@5"] > 0.85 > strategies["keyword"]["recall@5"] > 0.3
