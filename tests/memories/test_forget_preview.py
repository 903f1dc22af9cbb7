"""A preview is exactly what will happen."""

import pytest

from evaluation.labels.models import Label
from memories.models import Memory
from routing.deletion import FORGOTTEN
from routing.models import Trace
from tests.chat.talking import commits, listed, say, talk


def ids(memories):
    return [memory["id"] for memory in memories]


def stored():
    return {memory.public_id for memory in Memory.objects.all()}


def confirm(api, preview, **fields):
    return api.ok("/v1/forget", {"token": preview["token"], **fields})


def chat(api, *contents):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(contents)]
    return api.get(f"/v1/conversations/{api.ok('/v1/conversations', {'messages': messages})['id']}").json()["messages"]


def test_all_49_are_listed_and_only_the_ticked_go(ada):
    ada.save_all([f"Kitchen quote number {n}." for n in range(49)])
    preview = ada.ok("/v1/forget", {"query": "kitchen"})
    assert len(preview["memories"]) == 49
    assert ada.post("/v1/forget", {"token": preview["token"], "ids": ["mem_zzzz"]}).status_code == 400
    assert confirm(ada, preview, ids=ids(preview["memories"][2:]))["deleted"] == 47
    assert stored() == set(ids(preview["memories"][:2]))


def test_unticking_changes_the_effects(ada):
    old, new = ada.save("I live in Northby."), ada.save("I moved to Southby.")
    preview = ada.ok("/v1/forget", {"query": "where I live"})
    assert (ids(preview["memories"]), preview["effects"]) == ([new["id"], old["id"]], [])
    again = ada.ok("/v1/forget", {"token": preview["token"], "ids": [new["id"]], "preview": True})
    assert [(effect["kind"], effect["id"]) for effect in again["effects"]] == [("current_again", old["id"])]
    assert ada.get(f"/v1/memories/{old['id']}").json()["superseded_by"] == new["id"]
    assert confirm(ada, again)["effects"] == again["effects"]
    assert ada.get(f"/v1/memories/{old['id']}").json()["superseded_by"] is None


@commits
def test_every_effect_of_a_topic_is_named_and_happens(ada, dump):
    made = talk(ada, "Start a thread called Kitchen refit", "Add order the kitchen tiles to my plan")
    [thread] = ada.get("/v1/threads").json()["results"]
    ada.ok(f"/v1/threads/{thread['id']}/notes", {"text": "Written by hand"})
    ada.ok(f"/v1/threads/{thread['id']}/notes", {"text": "The kitchen fitter is Oskar"})
    page = ada.ok("/v1/pages", {"title": "House", "content": "The roof is slate.\nThe kitchen is green.\n"})
    ada.save("The kitchen budget is 9,000.")
    say(ada, "What is the kitchen budget?")
    before, preview = stored(), ada.ok("/v1/forget", {"query": "kitchen"})

    kinds = {effect["kind"] for effect in preview["effects"]}
    assert kinds >= {"thread_title", "thread_note", "plan_item", "chat"}
    assert made["conversation_id"] in ids(preview["effects"])
    assert ("page_line", "The kitchen is green.") in [(each["kind"], each["content"]) for each in preview["records"]]
    assert confirm(ada, preview)["deleted"] == preview["count"] + preview["derived"]
    assert before - stored() == {*ids(preview["memories"]), *ids(preview["related"])}
    assert ada.get(f"/v1/pages/{page['id']}").json()["content"].strip() == "The roof is slate."
    assert "kitchen" not in (rows := dump())
    assert "written by hand" in rows


@commits
def test_an_unticked_plan_item_stays_though_its_message_goes(ada, dump):
    say(ada, "Add order the kitchen tiles to my plan")
    preview = ada.ok("/v1/forget", {"query": "kitchen"})
    confirm(ada, preview, ids=ids(preview["memories"]))
    assert (stored(), "order the kitchen tiles" in dump()) == (set(), True)


@commits
def test_nothing_goes_if_a_reply_has_quoted_it_since_the_preview(ada):
    ada.save("The locker word is plumtree.")
    preview = ada.ok("/v1/forget", {"query": "locker"})
    reply, before = say(ada, "What is my locker word?"), stored()
    refused = ada.post("/v1/forget", {"token": preview["token"]})
    assert (refused.status_code, refused.json()["error"]["code"], stored()) == (409, "preview_changed", before)
    again = ada.ok("/v1/forget", {"token": preview["token"], "preview": True})
    assert reply["message_id"] in ids(again["related"])
    confirm(ada, again)
    assert stored() == set()


@commits
def test_a_guests_private_reply_is_counted_and_not_shown(ada, bob):
    note = ada.save("The locker word is plumtree.", workspace="team")
    ada.user.workspaces.get(name="team").shares.create(user=bob.user)
    say(bob, "What is the locker word?")
    preview = ada.ok("/v1/forget", {"ids": [note["id"]]})
    assert (preview["derived"], preview["related"], ids(preview["effects"])) == (2, [], [None])


def test_an_imported_reply_that_repeats_the_message_goes_also_after_an_edit(ada):
    told = chat(ada, "My locker word is plumtree.", "Noted: plumtree.", "Name a river.", "The Danube.")
    edited = chat(ada, "The gate word is quince.", "So it is quince, then.")
    ada.send("DELETE", f"/v1/memories/{told[0]['id']}")
    ada.send("PATCH", f"/v1/memories/{edited[0]['id']}", {"content": "The gate has a word."})
    assert sorted(listed(ada)) == ["Name a river.", "The Danube.", "The gate has a word."]


@pytest.mark.parametrize("which", ["the message", "its earlier text"])
def test_a_reply_that_repeats_a_kept_earlier_text_goes_with_that(ada, dump, which):
    told = chat(ada, "The gate word is quince.", "So it is quince, then.")[0]["id"]
    ada.send("PATCH", f"/v1/memories/{told}", {"content": "There is a gate.", "keep_version": True})
    earlier = Memory.objects.get(content="The gate word is quince.").public_id
    preview = ada.ok("/v1/forget", {"ids": [told if which == "the message" else earlier]})
    assert "So it is quince, then." in [memory["content"] for memory in preview["related"]]
    confirm(ada, preview)
    assert ("quinc" in dump(), told in stored()) == (False, which == "its earlier text")


def test_traces_and_labels_that_only_ranked_it_lose_that_row(ada):
    tea, _, locker = ada.save_all(["Oolong steeps for four minutes.", "The boiler is old.", "Locker word is plumtree."])
    other, own = (ada.run("search", query=query)["trace_id"] for query in ("oolong", "What is my locker word?"))
    rows = {memory.public_id: memory for memory in Memory.objects.all()}
    for memory, relevant in ((tea, True), (locker, False)):
        Label.objects.create(trace_id=other, memory=rows[memory["id"]], relevant=relevant)
    ranked = ids(Trace.objects.get(pk=other).candidates)
    ada.send("DELETE", f"/v1/memories/{locker['id']}")

    ranked.remove(locker["id"])
    kept, cleared = (Trace.objects.get(pk=pk) for pk in (other, own))
    assert (kept.query, ids(kept.candidates), bool(kept.contributions)) == ("oolong", ranked, True)
    assert (cleared.query, cleared.reason) == ("", FORGOTTEN)
    assert [label.memory.public_id for label in Label.objects.all()] == [tea["id"]]
