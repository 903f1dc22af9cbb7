from datetime import date

import pytest

from kos.work.days import read_day
from tests.kos.work.working import context, items, plan, planned


def change(api, item, day="today", **fields):
    response = api.send("PATCH", f"/v1/plans/{day}/items/{item['id']}", fields)
    assert response.status_code == 200, response.content
    return response.json()


def test_items_are_added_once_reworded_reordered_moved_and_removed(ada):
    milk, rent, gym = plan(ada, "Buy milk", "Pay rent", "Gym", "buy milk.")
    change(ada, milk, text="Buy oat milk")
    change(ada, gym, position=0)
    assert planned(ada) == ["Gym", "Buy oat milk", "Pay rent"]
    change(ada, rent, date="tomorrow")
    assert ada.send("DELETE", f"/v1/plans/today/items/{gym['id']}").status_code == 204
    listed = ada.get("/v1/plans").json()["results"]
    assert [[item["text"] for item in each["items"]] for each in listed] == [["Pay rent"], ["Buy oat milk"]]
    assert planned(ada, listed[0]["id"]) == ["Pay rent"]


def test_open_items_carry_over_at_the_users_own_midnight(api_for, set_clock):
    kiri = api_for("kiri", timezone="Pacific/Auckland")
    set_clock("2026-03-02T10:30:00Z")  # 23:30 there
    _, rent = plan(kiri, "Call the vet", "Pay rent")
    change(kiri, rent, done=True)
    assert planned(kiri, "tomorrow") == []

    set_clock("2026-03-02T11:30:00Z")
    today = context(kiri)["plan"]
    assert today["date"] == "2026-03-03"
    assert [(item["text"], item["carried_from"]) for item in today["items"]] == [("Call the vet", "2026-03-02")]
    assert [each["date"] for each in kiri.get("/v1/plans").json()["results"]] == ["2026-03-03", "2026-03-02"]

    set_clock("2026-03-09T00:00:00Z")
    (vet,) = plan(kiri, "call the vet")
    change(kiri, vet, done=True)
    assert [item["done"] for item in items(kiri)] == [True]
    set_clock("2026-03-10T00:00:00Z")
    assert planned(kiri) == []
    assert planned(kiri, "yesterday") == ["Call the vet"]


def test_a_plan_is_its_users_alone(ada, bob):
    (item,) = plan(ada, "See the doctor")
    assert planned(bob) == []
    assert bob.get(f"/v1/plans/{ada.get('/v1/plans/today').json()['id']}").status_code == 404
    assert bob.send("DELETE", f"/v1/plans/today/items/{item['id']}").status_code == 404


def test_bad_input_is_cleaned_or_refused_by_name(ada):
    assert [item["text"] for item in plan(ada, "a\0b \ud83d")] == ["ab \ufffd"]
    for body, param in [
        ({"date": "2026-02-30"}, "date"),
        ({"date": "9999-12-31"}, "date"),
        ({"date": 10**30}, "date"),
        ({"items": ["\0"]}, "items[0].text"),
        ({"items": ["fine", "x" * 501]}, "items[1].text"),
        ({"items": [[]]}, "items[0]"),
        ({"items": [f"Item {n}" for n in range(200)]}, "items"),
        ({"day": "today"}, "day"),
    ]:
        response = ada.post("/v1/plans", body)
        assert (response.status_code, response.json()["error"]["param"]) == (400, param)
    assert planned(ada) == ["ab \ufffd"]
    for day in ("someday", "%00", "0000-00-00", "plan_zzzzzzzzzzzz"):
        assert ada.get(f"/v1/plans/{day}").status_code == 404


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("tonight", "2026-03-04"),
        ("Friday", "2026-03-06"),
        ("monday", "2026-03-09"),
        ("next Friday", "2026-03-13"),
        ("in two weeks", "2026-03-18"),
        ("the 1st", "2026-04-01"),
        ("3 January", "2027-01-03"),
        ("March", "None"),
    ],
)
def test_a_day_in_words_lies_ahead(words, day):
    assert str(read_day(words, date(2026, 3, 4))) == day
