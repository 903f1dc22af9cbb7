import pytest

from accounts.access import scope_of
from memories.models import IndexSize, Memory, Passage
from memories.services import update_memory


def patch(api, memory, **changes):
    return api.send("PATCH", f"/v1/memories/{memory['id']}", changes)


def count(api, **filters):
    return api.get("/v1/memories", **filters).json()["count"]


@pytest.mark.parametrize(
    "changes", [{}, {"type": "pattern"}, {"anchor": True}, {"timestamp": "2020-01-01T00:00:00Z"}, {"speaker": None}]
)
def test_only_the_given_fields_change(ada, changes):
    memory = ada.save("Tea.", workspace="home", speaker="Ada", metadata={"cups": 2})
    assert patch(ada, memory, **changes).json() == memory | changes
    assert ada.get("/v1/memories", q="tea").json()["results"] == [memory | changes]


def test_new_content_replaces_the_old_in_both_indexes(ada):
    memory, _ = ada.save_all(["The gate word is quince. " * 100, "Taxes are due in April."])
    patch(ada, memory, content="My bicycle is green.")
    assert (count(ada, q="quince"), count(ada, q="bicycle")) == (0, 1)
    best = ada.run("search", query="My bicycle is green.", strategy="semantic")["answer"][0]
    assert (best["id"], best["similarity"] > 0.85) == (memory["id"], True)
    assert IndexSize.objects.get().passages == Passage.objects.count() == 2


def test_a_moved_memory_is_found_only_in_its_new_workspace(ada):
    patch(ada, ada.save("Green tea.", workspace="home"), workspace="work")
    assert (ada.search("tea", workspace="home"), ada.search("tea", workspace="work")) == ([], ["Green tea."])
    assert set(IndexSize.objects.values_list("workspace__name", "passages", "terms")) == {
        ("home", 0, 0),
        ("work", 1, 2),
    }


def test_new_tags_are_counted_as_topics(ada):
    patch(ada, ada.save("Sow in May.", metadata={"tags": ["cooking"]}), metadata={"tags": ["gardening"]})
    assert [ada.run("count", topic=topic)["count"] for topic in ("cooking", "gardening")] == [0, 1]


@pytest.mark.parametrize("changes", [{"content": ""}, {"content": None}, {"timestamp": None}, {"colour": "red"}])
def test_a_bad_change_is_named_and_changes_nothing(ada, changes):
    memory = ada.save("Tea.")
    assert patch(ada, memory, anchor=True, **changes).json()["error"]["param"] in changes
    assert ada.get("/v1/memories").json()["results"] == [memory]


def test_a_message_can_be_corrected_but_stays_a_message_in_its_workspace(ada):
    (message,) = ada.ok("/v1/conversations", {"messages": [{"role": "user", "content": "Tae."}]})["messages"]
    assert patch(ada, message, type="note").status_code == patch(ada, message, workspace="work").status_code == 400
    assert ada.get("/api/v1/auth/me").json()["workspaces"] == ["default"]
    assert patch(ada, message, **message | {"content": "Tea."}).json() == message | {"content": "Tea."}


@pytest.mark.parametrize("meanwhile", [{"content": "Gardening."}, {"metadata": {"tags": ["gardening"]}}])
def test_two_changes_at_once_are_both_indexed(ada, meanwhile):
    memory = ada.save("Tea.")
    read_earlier = Memory.objects.get()
    patch(ada, memory, **meanwhile)
    update_memory(scope=scope_of(ada.user), memory=read_earlier, changes={"speaker": "Ada"})
    assert ada.get("/v1/memories").json()["results"] == [memory | meanwhile | {"speaker": "Ada"}]
    assert ada.run("count", topic="gardening")["count"] == 1
