import pytest

from accounts.models import Share, Workspace
from memories.models import Memory

CHAT = {"messages": [{"role": "user", "content": "The kettle is broken."}]}


@pytest.fixture
def note(ada):
    return ada.save("The gate word is quince.", workspace="home")


@pytest.fixture
def chat(ada):
    return ada.ok("/v1/conversations", CHAT | {"workspace": "home"})


def share(api, *, can_write):
    return Share.objects.create(workspace=Workspace.objects.get(name="home"), user=api.user, can_write=can_write)


def test_a_workspace_is_created_when_first_written_to(ada):
    assert ada.get("/v1/memories", workspace="coding").json()["count"] == 0
    assert not Workspace.objects.exists()
    assert ada.save("Tabs.", workspace="coding")["workspace"] == "coding"
    assert ada.save("Tea.")["workspace"] == "default"
    assert ada.get("/api/v1/auth/me").json()["workspaces"] == ["coding", "default"]


@pytest.mark.parametrize(("first", "again"), [("Coding", "CODING"), ("Übung", "übung"), ("home", "ada/home")])
def test_another_spelling_names_the_same_workspace(ada, first, again):
    ada.save("One.", workspace=first)
    assert ada.save("Two.", workspace=again)["workspace"] == first
    assert ada.get("/v1/memories", workspace=again).json()["count"] == 2


def test_two_users_may_use_the_same_name(ada, bob, note):
    bob.save("Mine.", workspace="home")
    assert ada.get("/v1/memories", workspace="home").json()["results"] == [note]


@pytest.mark.parametrize("name", ["", " ", "ada/", "x" * 101])
def test_an_impossible_name_is_a_400_about_the_workspace(ada, name):
    response = ada.post("/v1/memories", {"content": "Tea.", "workspace": name})
    assert (response.status_code, response.json()["error"]["param"]) == (400, "workspace")


def test_someone_elses_objects_are_as_missing_as_those_that_never_were(bob, note, chat):
    def attempts(memory, conversation, workspace):
        responses = [
            *(bob.send(method, f"/v1/memories/{memory}", {"content": "x"}) for method in ("GET", "PATCH", "DELETE")),
            *(bob.send(method, f"/v1/conversations/{conversation}") for method in ("GET", "DELETE")),
            *(bob.post(f"/v1/memory/protocol/{name}", {"entity_id": memory}) for name in ("get", "neighbors")),
            *(bob.post(f"/v1/memory/protocol/{name}", {"entity_ids": [memory]}) for name in ("summarize", "explain")),
            *(bob.get(path, workspace=workspace) for path in ("/v1/memories", "/v1/conversations")),
            *(bob.post(f"/v1/memory/protocol/{n}", {"workspace": workspace}) for n in ("count", "exists", "cluster")),
            bob.post("/v1/memory/protocol/search", {"query": "gate", "workspace": workspace}),
            bob.post("/v1/memory/protocol", {"query": "Find the gate word", "context": {"workspace": workspace}}),
            bob.post("/v1/memories", {"content": "x", "workspace": workspace}),
            bob.post("/v1/conversations", CHAT | {"workspace": workspace}),
        ]
        return [(response.status_code, response.json()) for response in responses]

    theirs = attempts(note["id"], chat["id"], "ada/home")
    assert theirs == attempts("mem_zzzzzz", "conv_zzzzzz", "nobody/nowhere")
    assert {status for status, _ in theirs} == {404}
    assert Memory.objects.count() == 2


def test_lists_and_searches_show_nothing_of_someone_elses(bob, note, chat):
    assert bob.get("/v1/memories").json()["count"] == bob.get("/v1/conversations").json()["count"] == 0
    assert bob.search("gate word") == []


def test_a_shared_workspace_is_read_under_its_owners_name(ada, bob, note):
    ada.save("The safe word is pear.", workspace="private")
    share(bob, can_write=False)
    assert bob.get("/v1/memories").json()["results"] == [note | {"workspace": "ada/home"}]
    assert bob.get("/v1/memories", workspace="ada/HOME").json()["count"] == 1
    assert bob.get("/v1/memories", workspace="home").json()["count"] == 0
    assert bob.search("word") == [note["content"]]


def test_a_share_to_read_refuses_every_write(bob, note, chat):
    share(bob, can_write=False)
    own = bob.save("Mine.")
    responses = [
        bob.post("/v1/memories", {"content": "x", "workspace": "ada/home"}),
        bob.post("/v1/conversations", CHAT | {"workspace": "ada/home"}),
        bob.send("PATCH", f"/v1/memories/{note['id']}", {"content": "x"}),
        bob.send("PATCH", f"/v1/memories/{note['id']}", {"workspace": "default"}),
        bob.send("PATCH", f"/v1/memories/{own['id']}", {"workspace": "ada/home"}),
        bob.send("DELETE", f"/v1/memories/{note['id']}"),
        bob.send("DELETE", f"/v1/conversations/{chat['id']}"),
    ]
    assert {response.status_code for response in responses} == {403}
    assert Memory.objects.filter(workspace__name="home").count() == 2


def test_what_is_written_through_a_share_belongs_to_the_owner(ada, bob, note):
    granted = share(bob, can_write=True)
    assert bob.save("The fence is blue.", workspace="ada/home")["workspace"] == "ada/home"
    assert bob.send("DELETE", f"/v1/memories/{note['id']}").status_code == 204
    granted.delete()
    assert ada.search("fence") == ["The fence is blue."]
    assert bob.search("fence") == []
