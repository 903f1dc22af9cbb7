"""`search` filters inside retrieval, and no protocol route ignores a field."""

import json

import pytest

from memories.retrieval.strategies import STRATEGIES
from routing.api.views import protocol_routes


def test_every_strategy_fills_its_limit_from_what_passes_the_filters(ada):
    ada.save_all([f"Garden fence repair, plank {n}." for n in range(70)], timestamp="2024-01-10T12:00:00Z")
    wanted = [f"On day {n} we had tea, talked of many things, and glanced at the fence." for n in range(3)]
    ada.save_all(wanted, timestamp="2024-03-31T23:00:00Z", metadata={"project": "tea", "tags": ["calm"]})
    filters = [
        {"date_from": "2024-03-01"},
        {"date_from": "2024-02-01", "date_to": "2024-03-31"},
        {"metadata": {"project": "tea"}},
        {"metadata": {"tags": "calm"}},
    ]
    for strategy in STRATEGIES:
        for each in filters:
            assert sorted(ada.search("garden fence repair", limit=3, strategy=strategy, **each)) == wanted
        assert ada.search("fence", strategy=strategy, date_to="2023-12-31") == []
    assert ada.search("fence", metadata={"project": "tea"}, date_to="2024-02-01") == []
    assert ada.search("the fence in January 2024", limit=2, metadata={"project": "tea"})[0] in wanted


def test_a_large_limit_is_filled_too(ada):
    ada.save_all([f"Fence plank {n}." for n in range(110)], type="pattern")
    ada.save_all([f"Tea tin {n}, by the fence." for n in range(105)], type="pattern", metadata={"shelf": 2})
    for strategy in STRATEGIES:
        found = ada.search("fence plank", limit=100, strategy=strategy, metadata={"shelf": 2})
        assert (len(set(found)), {text[:3] for text in found}) == (100, {"Tea"}), strategy


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"metadata.open": True}, "AC"),
        ({"metadata.open": False}, "B"),
        ({"metadata.size": 0}, "C"),
        ({"metadata.size": 2.5}, "AB"),
        ({"metadata.by": None}, "C"),
        ({"metadata.open": True, "current": True}, "C"),
        ({"current": False}, "A"),
        ({"external_id": "one"}, "AB"),
        ({"date_from": "2024-03-01", "date_to": "2024-03-31"}, "BC"),
        ({"date_to": "March 2024"}, "ABC"),
        ({"date_to": "2024-03-01T00:00:00+13:00"}, "AB"),
    ],
)
def test_a_filter_means_the_same_in_a_list_a_search_a_count_and_forgetting(api_for, filters, expected):
    kei = api_for("kei", timezone="Pacific/Tongatapu")
    kei.save("Fence A", external_id="one", metadata={"open": True, "size": 2.5}, timestamp="2024-02-29T23:59:59")
    kei.save("Fence B", external_id="one", metadata={"open": False, "size": 2.5}, timestamp="2024-03-01T00:00:00")
    kei.save("Fence C", type="pattern", metadata={"open": True, "size": 0, "by": None}, timestamp="2024-03-31T23:59")
    in_a_url = {name: value if isinstance(value, str) else json.dumps(value) for name, value in filters.items()}
    for found in (
        kei.get("/v1/memories", **in_a_url).json()["results"],
        kei.run("search", query="fence", **filters)["answer"],
        kei.ok("/v1/forget", filters)["memories"],
    ):
        assert "".join(sorted(each["content"][-1] for each in found)) == expected
    assert kei.run("count", **filters)["count"] == kei.run("count", topic="fence", **filters)["count"] == len(expected)


def test_forgetting_by_metadata_leaves_the_history_of_other_pages(ada):
    page = ada.ok("/v1/pages", {"title": "Garden", "content": "The fence is green."})
    ada.send("PATCH", f"/v1/pages/{page['id']}", {"content": "The hedge is green."})
    ada.save("The fence is tall.", metadata={"app": "shed"})
    assert ada.ok("/v1/forget", {"q": "fence"})["records"]
    preview = ada.ok("/v1/forget", {"q": "fence", "metadata": {"app": "shed"}})
    assert (preview["count"], preview["records"]) == (1, [])


def test_neither_a_neighbour_nor_another_version_slips_past_a_filter(ada):
    messages = [
        {"role": "user", "content": "Where shall we put the fence?", "timestamp": "2024-01-01T23:59:00Z"},
        {"role": "assistant", "content": "Along the stream.", "timestamp": "2024-01-02T00:01:00Z"},
    ]
    ada.ok("/v1/conversations", {"messages": messages})
    assert ada.search("fence", date_to="2024-01-01") == ["Where shall we put the fence?"]
    ada.save("I live in Toronto.", timestamp="2020-05-01T12:00:00Z")
    ada.save("I live in Vancouver.", timestamp="2025-05-01T12:00:00Z")
    assert ada.search("Where do I live?", date_to="2021-01-01") == ["I live in Toronto."]


def test_every_protocol_route_refuses_a_field_that_it_does_not_know(ada):
    for route in protocol_routes:
        error = ada.post(f"/{route.pattern}", {"filters": {"type": "note"}}).json()["error"]
        assert (error["param"], error["code"]) == ("filters", "unknown_parameter"), route


@pytest.mark.parametrize(
    ("suffix", "body", "param"),
    [
        ("", {"context": {"date_from": "2024-01-01"}}, "context.date_from"),
        ("", {"workspace": "team"}, "workspace"),
        ("/search", {"metadata": "tea"}, "metadata"),
        ("/search", {"date_from": "2024-02-01", "date_to": "2024-01-01"}, "date_to"),
    ],
)
def test_a_filter_that_cannot_be_applied_is_refused(ada, suffix, body, param):
    response = ada.post(f"/v1/memory/protocol{suffix}", {"query": "fence", **body})
    assert (response.status_code, response.json()["error"]["param"]) == (400, param)
