"""Calls over REST. Tools run on threads of their own, so these commit; each covers a whole story."""

import io
import zipfile

import pytest

from accounts.models import Share, Workspace
from curation.account_deletion import delete_account
from kos.tools import cache
from kos.tools.models import ToolCall, Use
from tests.kos.tools.calling import asking, call, caller_for, run
from tests.transfer.importing import imported
from transfer.archive.writer import write_archive

pytestmark = pytest.mark.django_db(transaction=True)


def exported(api):
    archive = io.BytesIO()
    write_archive(user=api.user, file=archive)
    return archive.getvalue()


def test_a_memory_is_saved_found_and_forgotten_only_on_its_owners_yes_leaving_no_word_behind(ada, bob, dump):
    saved = call(ada, "memory_save", content="Locker word is plumtree")
    assert call(ada, "memory_save", content="Locker word is plumtree")["result"] == saved["result"]
    found = call(ada, "memory_search", query="locker plumtree", limit="3")
    assert found["sources"] == [saved["result"]["id"]]
    assert call(bob, "memory_search", query="locker")["sources"] == []
    assert call(ada, "kb_read", title="About\nplumtree")["status"] == "failed"  # which touches no memory

    declined, asked = (call(ada, "memory_forget", query="locker") for _ in range(2))
    assert asked["status"] == "waiting" and asked["text"].startswith("This would forget 1 memory")
    assert ada.ok(f"/v1/tools/calls/{declined['id']}/decline", None)["status"] == "declined"
    assert ada.post(f"/v1/tools/calls/{declined['id']}/confirm").status_code == 409
    assert bob.post(f"/v1/tools/calls/{asked['id']}/confirm").status_code == 404
    in_chat = run(asking(ada, "Please drop the locker thing"), "memory_forget", ids=found["sources"])
    assert "in a chat" in ada.post(f"/v1/tools/calls/{ToolCall(in_chat.id).public_id}/confirm").content.decode()
    later = ada.save("The locker is by the door")
    assert "plumtree" in dump()

    assert ada.ok(f"/v1/tools/calls/{asked['id']}/confirm", None)["result"]["ids"] == found["sources"]
    assert ada.post(f"/v1/tools/calls/{asked['id']}/confirm").status_code == 409
    assert ada.get(f"/v1/memories/{later['id']}").status_code == 200
    assert "plumtree" not in dump()
    assert "plumtree" not in call(ada, "memory_search", query="locker plumtree", limit=3)["text"]
    assert ada.get("/v1/tools/calls", tool="memory_save", status="done").json()["count"] == 2
    assert bob.get("/v1/tools/calls").json()["count"] == 1


def test_a_deletion_drops_the_cached_results_only_of_those_who_could_read_it(ada, bob, api_for):
    cleo, note = api_for("cleo"), ada.save("The boiler code is plumtree", workspace="house")
    Share.objects.create(workspace=Workspace.objects.get(name="house"), user=bob.user)
    cleo.save("My boiler is new")
    for api in (ada, bob, cleo):
        call(api, "memory_search", query="boiler")
    assert "plumtree" in str([result.text for result in cache._results.values()])
    ada.send("DELETE", f"/v1/memories/{note['id']}")
    assert not {ada.user.pk, bob.user.pk} & {key.user_id for key in cache._results}
    assert call(cleo, "memory_search", query="boiler")["cached"]


def test_a_cached_read_ends_with_any_write_or_a_revoked_share_and_is_never_another_users(ada, bob):
    note = ada.save("The boiler was serviced in May", workspace="house")
    share = Share.objects.create(workspace=Workspace.objects.get(name="house"), user=bob.user)

    def read(api):
        found = call(api, "memory_search", query="boiler")
        return found["cached"], found["text"]

    assert [read(api)[0] for api in (ada, ada, bob, bob)] == [False, True, False, True]
    ada.send("PATCH", f"/v1/memories/{note['id']}", {"content": "The boiler was serviced in June"})
    assert "June" in read(bob)[1]
    ada.save("The boiler leaks", workspace="new")
    assert "leaks" in read(ada)[1]
    assert call(bob, "memory_save", "ada/house", content="Mine now")["status"] == "failed"
    share.delete()
    assert "June" not in read(bob)[1]
    assert bob.post("/v1/tools/memory_save", {"workspace": "ada/house"}).status_code == 404

    page = ada.ok("/v1/pages", {"title": "Menu", "content": "Soup"})
    assert [call(ada, "kb_read", title="Menu")["cached"] for _ in range(2)] == [False, True]
    ada.send("PATCH", f"/v1/pages/{page['id']}", {"content": "Stew"})
    assert "Stew" in call(ada, "kb_read", title="Menu")["text"]

    search = {"name": "memory_search", "arguments": {"query": "kayak"}}
    save = {"name": "memory_save", "arguments": {"content": "The kayak is red"}}
    batch = ada.ok("/v1/tools/calls", {"calls": [search, save, {"name": "memory_serch"}, search], "workspace": "boats"})
    before, _, unknown, after = batch["results"]
    assert "is red" not in before["text"] and "is red" in after["text"]
    assert unknown["status"] == "failed" and "memory_search" in unknown["text"]


def test_bad_arguments_are_refused_with_what_to_mend(ada):
    deep = {}
    for _ in range(100):
        deep = {"query": deep}
    for arguments, cause in [
        ({}, "should be non-empty"),
        ({"query": "x", "limit": 10**40}, "maximum of 100"),
        ({"query": "x", "limit": [1]}, "limit"),
        ({"query": "x", "colour\0": "red"}, "It takes query (optional), date_from (optional)"),
        ({"query": "x" * 2_000_000}, "at most 1,000,000"),
        (deep, "levels deep"),
        ("query", "Must be an object"),
    ]:
        response = ada.post("/v1/tools/memory_search", {"arguments": arguments})
        assert response.status_code == 400 and cause in response.json()["error"]["message"]
    assert "ab\ufffd" in call(ada, "memory_save", content="a\0b\ud83d")["text"]
    assert ada.post("/v1/tools/nothing%00", {}).status_code == 404
    assert ada.post("/v1/tools/calls", {"calls": [{"name": "kb_list"}] * 33}).status_code == 400
    assert "RECOLLECT_SEARXNG_URL" in call(ada, "web_search", query="news")["text"]
    assert run(caller_for(ada, may_write=False), "memory_save", content="In private").status == "failed"
    assert ToolCall.objects.latest("pk").arguments == {}


def test_calls_and_what_they_taught_follow_an_export_and_end_with_the_account(ada, bob, api_for, dump):
    for text in ("Dig out the quince recipe", "Dig out the medlar recipe"):
        caller = asking(ada, text)
        assert run(caller, "kb_search", query=text).status == "done"
    call(ada, "kb_list", tag="orchard")
    archive = exported(ada)
    assert b"orchard" in zipfile.ZipFile(io.BytesIO(archive)).read("tool_calls.jsonl")
    for _ in range(2):
        imported(bob, archive, "export.zip")
    assert bob.get("/v1/tools/calls").json()["results"][0]["arguments"] == {"tag": "orchard"}
    assert (ToolCall.objects.filter(user=bob.user).count(), Use.objects.filter(user=bob.user).count()) == (3, 2)

    assert bob.send("DELETE", "/v1/tools/calls?tool=kb_list").status_code == 400
    assert bob.send("DELETE", "/v1/tools/calls").status_code == 204
    assert (ToolCall.objects.count(), Use.objects.count()) == (3, 2)
    for memory in bob.get("/v1/memories").json()["results"]:
        bob.send("DELETE", f"/v1/memories/{memory['id']}")
    imported(bob, archive, "export.zip")
    delete_account(actor=ada.user, user=ada.user)
    assert "quince" not in dump() and not Use.objects.exists()
    assert {each.user for each in ToolCall.objects.all()} == {bob.user}
