"""Versions by external id and by edits, their history, and the filter on metadata."""

import pytest

from accounts.models import Share
from memories.branches import append_after
from memories.ids import conversation_pk
from memories.models import Conversation, Mark, Memory
from memories.notes import save_note
from memories.services import Draft
from tests.chat.talking import commits
from tests.curation.curating import chat_of, row
from tests.transfer.importing import memories

CODES = [f"The gate code is {code}." for code in (1111, 2222, 1111)]


def current(api, **filters):
    return sorted(each["content"] for each in memories(api, **filters) if not each["superseded_by"])


def history(api, memory):
    return [each["content"] for each in api.get(f"/v1/memories/{memory['id']}/history").json()["results"]]


def patch(api, memory, **changes):
    response = api.send("PATCH", f"/v1/memories/{memory['id']}", changes)
    assert response.status_code == 200, response.content
    return response.json()


@pytest.mark.parametrize("external_id", [None, "gate"])
def test_a_fact_that_changes_back_is_current_again(ada, external_id):
    saved = [ada.save(text, external_id=external_id) for text in CODES]
    assert current(ada) == [CODES[0]]
    assert history(ada, saved[0]) == history(ada, saved[2]) == CODES


@pytest.mark.parametrize("said", [CODES, ["Bins go out Tuesdays", "Bins go out Fridays", "Bins go out Tuesdays"]])
def test_a_note_is_stored_once_unless_something_on_its_subject_came_between(ada, said):
    saved = [save_note(user=ada.user, draft=Draft(text)) for text in (said[0], "Tea at four.", *said, said[2])]
    assert [is_new for _, is_new in saved] == [True, True, False, True, True, False]
    assert memories(ada)[0]["content"] == said[2]
    assert current(ada).count(said[2]) == 1


@commits
def test_the_tool_saves_a_fact_that_changes_back(ada):
    for text in CODES:
        ada.ok("/v1/tools/memory_save", {"arguments": {"content": text}})
    assert (current(ada), len(memories(ada))) == ([CODES[2]], 3)


def test_a_known_external_id_with_new_content_is_a_new_version_that_keeps_the_pin(ada, bob):
    first = ada.save("Apples", external_id="k", anchor=True)
    others = [ada.save("Plums", external_id="k", workspace="other"), bob.save("Plums", external_id="k")]
    second = ada.save("Pears", external_id="k")
    assert ada.save("Pears", external_id="k")["id"] == second["id"]
    assert (row(first).superseded_by, row(first).pinned, row(second).pinned) == (row(second), False, True)
    assert not any(row(each).superseded_by for each in others)
    patch(ada, second, content="Ripe pears")
    assert history(ada, first) == ["Apples", "Ripe pears"]
    assert bob.get(f"/v1/memories/{first['id']}/history").status_code == 404


def test_a_list_of_versions_can_be_sent_again(ada):
    body = [{"content": text, "external_id": "k"} for text in ("Apples", "Pears", "Apples")]
    assert ada.ok("/v1/memories", body) == ada.ok("/v1/memories", body)
    assert (Memory.objects.count(), current(ada), Mark.objects.count()) == (3, ["Apples"], 0)


def test_unchanged_content_takes_the_metadata_and_anchor_that_come_with_it(ada):
    first = ada.save("Mend the gate.", external_id="k", metadata={"done": 1, "tags": ["garden", "urgent"]})
    for metadata in ({"done": True, "tags": ["garden", "urgent"]}, {"done": True, "tags": ["garden", "someday"]}):
        again = ada.save("Mend the gate.", external_id="k", metadata=metadata, anchor=True)
        assert again == first | {"metadata": metadata, "anchor": True}
        assert row(first).metadata["done"] is True
    assert ada.save("Mend the gate.", external_id="k") == again == memories(ada)[0]
    assert [ada.run("count", topic=tag)["count"] for tag in ("garden", "urgent", "someday")] == [1, 0, 1]
    assert not ada.save("Mend the gate.", external_id="k", anchor=False)["anchor"]


def test_a_resent_list_does_not_pin_an_outdated_version(ada):
    body = [{"content": text, "external_id": "k", "anchor": True} for text in ("Apples", "Pears")]
    for _ in range(2):
        assert [each["anchor"] for each in ada.ok("/v1/memories", body)] == [False, True]


def test_a_known_page_is_edited_and_keeps_its_history(ada):
    page = {"type": "page", "external_id": "k", "metadata": {"title": "Fruit"}}
    first = ada.save("Apples", **page)
    assert {ada.save("Pears", **page)["id"] for _ in range(2)} == {first["id"]}
    [stored] = ada.get("/v1/pages").json()["results"]
    assert (stored["title"], stored["version"], ada.search("pears")) == ("Fruit", 2, ["Pears"])
    assert ada.get(f"/v1/pages/{stored['id']}/history/1").json()["content"] == "Apples"


def test_deleting_one_version_keeps_the_others_in_line(ada):
    saved = [ada.save(text, external_id="k") for text in ("Apples", "Pears", "Plums", "Figs")]
    for gone in (saved[1], saved[3]):
        ada.send("DELETE", f"/v1/memories/{gone['id']}")
        assert ada.get(f"/v1/memories/{gone['id']}/history").status_code == 404
    assert (history(ada, saved[0]), current(ada)) == (["Apples", "Plums"], ["Plums"])
    assert history(ada, ada.save("Figs", external_id="k")) == ["Apples", "Plums", "Figs"]


def test_forgetting_an_external_id_takes_every_version_and_frees_the_id(ada, dump):
    ada.save_all(["The word is quince.", "The word is medlar."], external_id="k")
    ada.save("Tea.", external_id="other")
    ada.ok("/v1/forget", {"token": ada.ok("/v1/forget", {"external_id": "k"})["token"]})
    assert current(ada) == ["Tea."]
    assert "quinc" not in dump() and "medlar" not in dump()
    assert history(ada, ada.save("The word is medlar.", external_id="k")) == ["The word is medlar."]


def test_the_version_sent_last_is_current_whatever_its_time(ada):
    first = ada.save("I live in Leeds.", external_id="k", timestamp="2025-06-01")
    ada.save("I live in York.", external_id="k", timestamp="2020-06-01")
    assert (history(ada, first), current(ada)) == (["I live in Leeds.", "I live in York."], ["I live in York."])
    assert ada.search("Where do I live?")[0] == "I live in York."


def test_an_edit_can_keep_the_old_text_which_goes_with_the_memory(ada, dump):
    note = ada.save("The locker word is plumtree.")
    for word in ("quince", "medlar"):
        patch(ada, note, content=f"The locker word is {word}.", keep_version=True)
    assert history(ada, note) == [f"The locker word is {word}." for word in ("plumtree", "quince", "medlar")]
    assert (current(ada), ada.search("What is the locker word?")[0]) == (
        ["The locker word is medlar."],
        "The locker word is medlar.",
    )
    ada.send("DELETE", f"/v1/memories/{note['id']}")
    assert "plumtre" not in dump()


def test_an_unpinned_fact_stays_unpinned_through_edits_and_versions(ada):
    fact = ada.save("I'm allergic to peanuts.", external_id="k")
    assert fact["anchor"]
    patch(ada, fact, anchor=False)
    assert not any(patch(ada, fact, content=text)["anchor"] for text in ("Peanuts.", "I'm allergic to walnuts."))
    assert not ada.save("I'm allergic to sesame.", external_id="k")["anchor"]
    assert patch(ada, ada.save("Tea."), content="I'm allergic to shellfish.")["anchor"]


def test_a_fact_that_was_unpinned_before_that_was_recorded_stays_so(ada):
    fact = ada.save("I'm allergic to peanuts.")
    Memory.objects.update(anchor=False)
    assert not patch(ada, fact, content="I'm allergic to walnuts.")["anchor"]


def test_only_the_owner_moves_a_memory_out(ada, bob):
    note = ada.save("Tea.", workspace="team")
    Share.objects.create(workspace=row(note).workspace, user=bob.user, can_write=True)
    assert bob.send("PATCH", f"/v1/memories/{note['id']}", {"workspace": "default"}).status_code == 403
    assert patch(bob, note, workspace="ada/team", content="Green tea.")["workspace"] == "ada/team"
    fact = bob.save("I'm allergic to peanuts.")
    assert not patch(bob, fact, workspace="ada/team")["anchor"]


def test_the_list_filters_by_metadata(ada):
    ada.save("A", metadata={"project": "shed", "cups": 2, "tags": ["tea", "hot"], "by": {"name": "Ada"}})
    ada.save("B", metadata={"project": "shed roof", "cups": "2", "done": True})
    for filters, expected in [
        ({"project": "shed"}, "A"),
        ({"cups": "2"}, "AB"),
        ({"tags": "tea"}, "A"),
        ({"by.name": "Ada"}, "A"),
        ({"done": "true", "cups": "2"}, "B"),
        ({"project__contains": "shed"}, ""),
        ({"cups": "NaN"}, ""),
        ({"a\0": "\0"}, ""),
    ]:
        assert current(ada, **{f"metadata.{key}": value for key, value in filters.items()}) == list(expected), filters
    assert [ada.get("/v1/memories", **{name: "x"}).status_code for name in ("metadata.", "metadata")] == [400, 400]


def test_a_conversation_gives_its_shown_branch_and_the_rest_apart(ada):
    saved = chat_of(ada, "Tea?", "Green.", external_id="c")
    conversation = Conversation.objects.get(pk=conversation_pk(saved["id"]))
    append_after(conversation, 0)
    conversation.save()
    ada.ok("/v1/conversations", {"external_id": "c", "messages": [{"role": "assistant", "content": "Black."}]})
    read = ada.get(f"/v1/conversations/{saved['id']}").json()
    assert [[each["content"] for each in read[name]] for name in ("messages", "other_messages")] == [
        ["Tea?", "Black."],
        ["Green."],
    ]
