from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from accounts.models import Workspace
from memories.models import IndexSize, Memory, Passage


def test_a_memory_has_the_shape_of_the_contract(ada):
    response = ada.post("/v1/memories", {"content": " Tea at four.\n"})
    memory = response.json()
    assert response.status_code == 201
    assert ada.get(f"/v1/memories/{memory['id']}").json() == memory
    assert memory.pop("id").startswith("mem_")
    assert timezone.now() - datetime.fromisoformat(memory.pop("timestamp")) < timedelta(minutes=1)
    assert memory == {
        "content": " Tea at four.\n",
        "type": "note",
        "workspace": "default",
        "metadata": {},
        "anchor": False,
        **dict.fromkeys(["external_id", "conversation", "role", "speaker", "superseded_by"]),
    }


def test_every_given_field_is_kept(ada):
    given = {
        "content": "Descale monthly.",
        "type": "procedure",
        "workspace": "home",
        "timestamp": "2026-02-10T14:30:00Z",
        "metadata": {"tags": ["kettle", 3], "topic": {"odd": None}},
        "external_id": "k-1",
        "speaker": "Ada",
        "anchor": True,
    }
    assert ada.get(f"/v1/memories/{ada.save(**given)['id']}").json().items() >= given.items()


def test_a_memory_that_was_read_can_be_posted_as_it_is(ada, bob):
    original = ada.save("Tea.")
    copy = bob.ok("/v1/memories", original)
    assert copy["id"] != original["id"]
    assert copy | {"id": original["id"]} == original


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("2026-02-10T14:30:00", "2026-02-10T05:30:00Z"),
        ("2026-02-10 14:30", "2026-02-10T05:30:00Z"),
        ("2026-02-10T14:30:00-01:00", "2026-02-10T15:30:00Z"),
        ("2026-02-10", "2026-02-09T15:00:00Z"),
    ],
)
def test_a_time_without_a_zone_is_in_the_users(api_for, given, stored):
    assert api_for("kei", timezone="Asia/Tokyo").save("Tea.", timestamp=given)["timestamp"] == stored


def test_a_thousand_are_stored_in_order_and_are_searchable_at_once(ada):
    contents = [f"Note {number % 7}." for number in range(999)] + ["The gate word is quince."]
    assert [memory["content"] for memory in ada.save_all(contents)] == contents
    assert ada.get("/v1/memories").json()["count"] == 1000
    assert ada.search("quince")[0] == contents[-1]


@pytest.mark.parametrize("size", [0, 1001])
def test_a_list_of_none_or_too_many_is_told_the_limit(ada, size):
    response = ada.post("/v1/memories", [{"content": "Tea."}] * size)
    assert response.status_code == 400
    assert "1,000" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("bad", "status", "param"),
    [({"content": 5}, 400, "[1].content"), (None, 400, "[1]"), ({"content": "x", "workspace": "zed/home"}, 404, None)],
)
def test_a_failed_batch_stores_nothing(ada, bad, status, param):
    response = ada.post("/v1/memories", [{"content": "Tea.", "workspace": "home"}, bad])
    assert (response.status_code, response.json()["error"]["param"]) == (status, param)
    assert [model.objects.count() for model in (Memory, Passage, Workspace, IndexSize)] == [0, 0, 0, 0]


def test_a_retry_with_an_external_id_stores_nothing_twice(ada):
    first = ada.save("Tea.", external_id="n-1")
    assert ada.save_all(["Tea.", "Tea."], external_id="n-1") == [first, first]
    assert Memory.objects.count() == Passage.objects.count() == 1


def test_the_same_words_without_an_external_id_are_two_memories(ada):
    assert ada.save("Tea.")["id"] != ada.save("Tea.")["id"]


def test_a_long_note_is_kept_whole_and_indexed_to_its_end(ada):
    content = "It rained all day on the hills. " * 2000 + "The gate word is quince"
    ada.save(content)
    assert [memory["content"] for memory in ada.get("/v1/memories", q="rained quince").json()["results"]] == [content]
    assert Passage.objects.latest("ordinal").end == len(content)
