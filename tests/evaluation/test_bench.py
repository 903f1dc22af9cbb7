import io
import json

import pytest
from django.core.management import CommandError, call_command

from benchmarks.speed.figures import Over, rows


def bench(*arguments):
    output = io.StringIO()
    call_command("bench", *arguments, "--json", stdout=output)
    return json.loads(output.getvalue())


def test_a_capped_time_gives_only_a_bound_on_the_ratio():
    this, beside = {"a": 3.0, "b": 3.0, "c": Over(12), "d": Over(12)}, {"a": 6.0, "b": Over(12), "c": 6.0, "d": Over(9)}
    found = rows([this, beside])
    assert found["b"] == {"this": 3, "beside": "over 12", "ratio": "under 0.25"}
    assert [row["ratio"] for row in found.values()] == [0.5, "under 0.25", "over 2", None]


def test_bench_says_how_to_make_the_other_versions_python(tmp_path):
    (tmp_path / "memproject").mkdir()
    with pytest.raises(CommandError, match=f"Run `{tmp_path}/run --help` once"):
        bench(f"--beside={tmp_path}")


@pytest.mark.slow
def test_bench_measures_every_part_on_a_scratch_instance():
    report = bench("--size=0.03", "--only=search", "--only=pages", "--only=load:rename", "--only=import")
    figures = {name: row["this"] for part in report.values() for name, row in part.items()}
    assert figures["memory after use, MB, all processes"] > 100
    assert figures["chat's first token, p50 ms"] > 0
    assert figures["ten times the store, times as slow: the worst"] > 0
    assert figures["streams open together"] == figures["streams started at once"]
    assert figures["edited pages among those deleted"] == figures["pages"] == 60
    assert figures["rename: B's failed turns"] == figures["rename: 5xx replies"] == figures["probes never found"] == 0


@pytest.mark.slow
def test_bench_measures_tool_calls_and_outages():
    report = bench("--tools", "--messages=50", "--requests=4")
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
