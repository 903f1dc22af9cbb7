import pytest

from memories.models import Memory
from tests.chat.talking import commits, say, talk
from tests.curation import curating
from tests.kos.wiki.editing import at, edges, edit, history, read, titles, write
from tests.transfer.importing import exported, imported


@pytest.fixture
def sam(api_for, client):
    api = api_for("sam", is_staff=True)
    client.force_login(api.user)
    return api


@pytest.fixture
def locker(sam):
    """A page with a history, which links to one page and is linked from another."""
    write(sam, "Gym", "See [[Locker]].")
    return edit(sam, write(sam, "Locker", "The word is plumtree."), content="The word is plumtree. At the [[Gym]].")


def memory_of(page):
    return curating.row({"id": page["memory"]})


def confirm_in_my_memory(client, asked):
    assert client.post("/memory/forget", {"token": asked.context["preview"].token}).status_code == 302


@pytest.mark.parametrize("route", ["rest", "my memory", "admin"])
def test_an_edit_of_its_memory_takes_the_removed_words_out_of_history(sam, client, locker, dump, route):
    text = "The word is quince. By the [[Pool]]."
    if route == "rest":
        sam.send("PATCH", f"/v1/memories/{locker['memory']}", {"content": text})
    elif route == "my memory":
        client.post(f"/memory/items/{locker['memory']}", {"do": "edit", "content": text, "forgets": "on"})
    else:
        curating.edit(client, memory_of(locker), content=text, forgets="on")
    assert history(sam, locker) == [text, "The word is …. At the [[Gym]].", "The word is …."]
    after = read(sam, locker)
    assert (after["title"], after["links"], after["backlinks"]) == ("Locker", ["Pool"], ["Gym"])
    assert "plumtre" not in dump()


@pytest.mark.parametrize("route", ["page", "memory", "topic", "my memory", "admin", "admin of memories", "account"])
def test_a_forgotten_page_takes_its_history_and_links_along(sam, client, locker, dump, route):
    if route == "account":
        sam.send("DELETE", "/v1/account", {"token": sam.send("DELETE", "/v1/account").json()["token"]})
        assert "locker" not in dump()
        return
    if route in ("page", "memory"):
        sam.send("DELETE", at(locker) if route == "page" else f"/v1/memories/{locker['memory']}")
    elif route == "topic":
        sam.ok("/v1/forget", {"token": sam.ok("/v1/forget", {"query": "plumtree"})["token"]})
    elif route == "my memory":
        confirm_in_my_memory(client, client.post("/memory/forget", {"id": locker["memory"]}))
    else:
        row = memory_of(locker).page if route == "admin" else memory_of(locker)
        client.post(curating.address(row, "delete"), {"post": "yes"})
    assert (titles(sam), edges(sam)) == (["Gym"], [])
    assert "plumtre" not in dump()
    assert write(sam, "Locker")["backlinks"] == ["Gym"]


@pytest.mark.parametrize("route", ["rest", "my memory"])
def test_forgetting_a_topic_reaches_words_that_only_history_has(sam, client, locker, dump, route):
    edit(sam, edit(sam, locker, content="No word."), content="None at all.")
    backup = exported(sam)
    if route == "rest":
        offer = sam.ok("/v1/forget", {"query": "plumtree"})
        assert (offer["count"], offer["versions"]) == (0, 2)
        assert "plumtree" in dump()
        sam.ok("/v1/forget", {"token": offer["token"]})
    else:
        asked = client.post("/memory/forget", {"q": "plumtree"})
        assert "Forget 2 earlier versions?" in asked.text
        confirm_in_my_memory(client, asked)
    assert imported(sam, backup, "sam.zip", embed=True)["status"] == "done"
    assert history(sam, locker) == ["None at all.", "No word."]
    assert "plumtre" not in dump()


def test_one_earlier_version_can_be_forgotten_but_not_the_present_one(sam, locker):
    assert [sam.send("DELETE", at(locker, "history", n)).status_code for n in (2, 1, 1)] == [400, 204, 404]
    assert history(sam, locker) == [locker["content"]]


@commits
def test_replies_outlast_an_edit_in_the_wiki_and_go_when_chat_forgets_the_page(ada, dump):
    page = write(ada, "Locker", "The locker word is plumtree.")
    assert "plumtree" in say(ada, "What is my locker word?")["response"]
    edit(ada, page, content="The locker word is quince.")
    assert Memory.objects.filter(role="assistant", content__contains="plumtree").exists()
    talk(ada, "Forget what I said about the locker", "yes")
    assert titles(ada) == []
    assert "plumtre" not in (rows := dump())
    assert "quinc" not in rows


@commits
def test_chat_forgets_words_that_only_history_has(ada, dump):
    page = edit(ada, write(ada, "Locker", "The word is plumtree."), content="Downstairs.")
    asked = say(ada, "Forget what I said about plumtree")
    assert "1 earlier version" in asked["response"]
    say(ada, "yes", asked)
    assert history(ada, page) == ["Downstairs."]
    assert "plumtre" not in dump()


@commits
def test_the_tool_forgets_words_that_only_history_has(ada):
    page = edit(ada, write(ada, "Locker", "The word is plumtree."), content="Downstairs.")
    asked = ada.ok("/v1/tools/memory_forget", {"arguments": {"query": "plumtree"}})
    assert len(history(ada, page)) == 2
    ada.ok(f"/v1/tools/calls/{asked['id']}/confirm", None)
    assert history(ada, page) == ["Downstairs."]
