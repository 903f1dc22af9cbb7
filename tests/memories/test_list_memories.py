from datetime import UTC, datetime

import pytest


def listed(api, **filters):
    response = api.get("/v1/memories", **filters)
    assert response.status_code == 200, response.content
    return [memory["content"] for memory in response.json()["results"]]


def save_at(api, *times):
    api.ok("/v1/memories", [{"content": time, "timestamp": time} for time in times])


def test_the_newest_comes_first(ada):
    save_at(ada, "2025-01-02", "2025-01-03", "2025-01-01")
    assert listed(ada) == ["2025-01-03", "2025-01-02", "2025-01-01"]


def test_pages_and_summaries_are_left_out_unless_asked_for(ada):
    types = ["note", "pattern", "procedure", "message", "page", "summary"]
    ada.ok("/v1/memories", [{"content": name, "type": name} for name in types])
    assert set(listed(ada)) == set(types[:4])
    assert [listed(ada, type=name) for name in types] == [[name] for name in types]


def test_filters_combine(ada):
    ada.save("Green tea.", workspace="home", type="pattern")
    ada.save("Black tea.", workspace="work", type="pattern")
    ada.save("White tea.", workspace="home")
    ada.save("Coffee.", workspace="home", type="pattern")
    assert listed(ada, workspace="home", type="pattern", q="tea") == ["Green tea."]


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Tongatapu", "America/New_York"])
def test_dates_are_inclusive_and_in_the_users_zone(api_for, zone):
    user = api_for("kei", timezone=zone)
    inside = ["2025-03-09T23:59:59.999999", "2025-03-09T00:00:00"]  # New York's clocks go forward that day
    save_at(user, "2025-03-08T23:59:59", *inside, "2025-03-10T00:00:00")
    assert listed(user, date_from="2025-03-09", date_to="2025-03-09") == inside
    assert listed(user, date_from=inside[1], date_to=inside[1]) == inside[1:]


def test_today_and_yesterday_are_the_users(api_for, monkeypatch):
    user = api_for("kei", timezone="Pacific/Tongatapu")
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2025, 6, 9, 11, 30, tzinfo=UTC))  # 00:30 there
    save_at(user, "2025-06-08T23:50", "2025-06-09T23:50")
    user.save("Just now.")
    assert listed(user, date_from="today", date_to="today") == ["Just now."]
    assert listed(user, date_from="yesterday", date_to="Yesterday") == ["2025-06-09T23:50"]


def test_the_plus_of_an_offset_needs_no_escaping(ada):
    save_at(ada, "2025-01-01T09:00:00Z", "2025-01-01T11:00:00Z")
    assert ada.client.get("/v1/memories?date_from=2025-01-01T12:00:00+02:00").json()["count"] == 1


def test_q_finds_what_holds_every_word(ada):
    notes = [
        "Green tea is mild.",
        "The green steam engines",
        "Café Müller",
        "我的自行车是绿色的",
        "ERR_CONN_4471: 100%",
    ]
    ada.save_all(notes)
    expected = {
        "TEA green": [0],
        "green": [1, 0],
        "tea coffee": [],
        "the green": [1],
        "is": [0],
        "engine": [1],
        "cafe muller": [2],
        "自行车": [3],
        "ERR_CONN_4471": [4],
        "%": [4],
        "".join(map(chr, range(0x4E00, 0x4E00 + 1000))): [],
        "": [4, 3, 2, 1, 0],
    }
    assert {q: [notes.index(found) for found in listed(ada, q=q)] for q in expected} == expected


def test_following_next_gives_each_memory_once_and_keeps_the_filter(ada):
    ada.save("Coffee.")
    saved = ada.save_all(["Tea."] * 120, timestamp="2025-01-01")
    pages, address = [], "/v1/memories?q=tea"
    while address:
        pages.append(ada.client.get(address).json())
        address = pages[-1]["next"]
    assert [(page["count"], len(page["results"])) for page in pages] == [(120, 50), (120, 50), (120, 20)]
    assert [memory for page in pages for memory in page["results"]] == saved[::-1]
    assert len(listed(ada, limit=100)) == 100


@pytest.mark.parametrize(
    ("query", "param"),
    [
        ("colour=red", "colour"),
        ("type=poem", "type"),
        ("type=note&type=pattern", "type"),
        ("date_from=soon", "date_from"),
        ("date_from=2025-02-01&date_to=2025-01-01", "date_to"),
        ("limit=0", "limit"),
        ("limit=many", "limit"),
        ("offset=-1", "offset"),
        (f"offset={10**30}", "offset"),
    ],
)
def test_a_filter_that_cannot_be_honoured_is_a_400(ada, query, param):
    response = ada.client.get(f"/v1/memories?{query}")
    assert (response.status_code, response.json()["error"]["param"]) == (400, param)
