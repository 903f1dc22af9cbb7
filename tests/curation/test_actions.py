"""Editing, and the actions on selected memories."""

import pytest

from accounts.models import Share, Workspace
from chat import summaries
from memories.models import Conversation, IndexSize, Mark, Memory, Passage, Posting
from tests.chat.talking import commits, listed, say, talk, transcript
from tests.curation.curating import act, address, allow, chat_of, edit, row
from tests.memories.test_versions import current, history


def index_is_in_step():
    places = {(memory.pk, memory.workspace_id) for memory in Memory.objects.filter(indexed=True)}
    sizes = {size.pk: size.passages for size in IndexSize.objects.all()}
    return all(
        set(model.objects.values_list("memory_id", "workspace_id")) == places for model in (Passage, Posting)
    ) and all(Passage.objects.filter(workspace=pk).count() == size for pk, size in sizes.items())


def test_pin_and_unpin(staff, client):
    notes = staff.save_all(["Tea.", "I'm allergic to peanuts."])
    act(client, "pin", notes)
    assert set(Memory.objects.values_list("anchor", "pinned")) == {(True, True)}
    act(client, "unpin", notes)
    assert set(Memory.objects.values_list("anchor", "pinned")) == {(False, False)}


def test_a_message_moves_with_its_conversation_and_is_found_there(staff, client):
    staff.save("Stays.")
    target = row(staff.save("Already here.", workspace="garden")).workspace
    messages = chat_of(staff, "When do I sow beans?", "Sow them in May.")["messages"]
    summaries.summarize(Conversation.objects.get())
    assert "Move 3 memories" in act(client, "move", messages[:1]).text
    act(client, "move", messages[:1], post="yes", destination=target.pk)
    assert listed(staff, workspace="default") == ["Stays."]
    assert staff.search("beans", workspace="garden")[0] == "When do I sow beans?"
    assert Conversation.objects.get().workspace == Conversation.objects.get().summary.workspace == target
    assert index_is_in_step()


def test_what_moves_to_another_owner_is_asked_about_and_is_no_anchor_of_theirs(staff, bob, client):
    anchor, target = staff.save("I'm allergic to peanuts."), row(bob.save("Tea.")).workspace
    Share.objects.create(workspace=target, user=staff.user, can_write=True)
    asked = act(client, "move", [anchor], post="yes", destination=target.pk)
    assert "It will belong to bob" in asked.text and row(anchor).workspace != target
    act(client, "move", [anchor], post="yes", destination=target.pk, agreed=asked.context["move"].agreement)
    assert bob.get(f"/v1/memories/{anchor['id']}").json()["anchor"] is False


def test_a_move_is_refused_if_it_clashes_or_leads_where_one_may_not_write(ada, staff, client):
    [message] = chat_of(staff, "One.", external_id="same")["messages"]
    chat_of(staff, "Two.", external_id="same", workspace="other")
    for destination, refusal in (
        (Workspace.objects.get(name="other").pk, "one external id"),
        (row(ada.save("Hers.")).workspace_id, "may write to"),
        ("x", "may write to"),
    ):
        assert refusal in act(client, "move", [message], post="yes", destination=destination).text
    assert listed(staff, workspace="default") == ["One."]


def test_a_merge_shows_its_text_first_and_then_keeps_what_was_edited(staff, client):
    first = staff.save("Boil the water. Warm the pot.", metadata={"tags": ["tea"]}, anchor=True)
    second = staff.save("Boil the water. Steep it.", metadata={"tags": ["steps"]})
    shown = act(client, "merge", [first, second])
    assert shown.context["form"]["content"].value() == "Boil the water. Warm the pot.\n\nSteep it."
    assert len(listed(staff)) == 2
    act(client, "merge", [first, second], post="yes", content="Boil, warm, infuse.")
    [kept] = staff.get("/v1/memories", q="infuse").json()["results"]
    assert (kept["metadata"], kept["anchor"], current(staff)) == ({"tags": ["tea", "steps"]}, True, [kept["content"]])
    assert history(staff, kept) == [first["content"], second["content"], kept["content"]]
    assert not Mark.objects.exists()
    assert index_is_in_step()


def test_merged_messages_stay_in_their_conversations_as_earlier_versions(staff, client):
    messages = [chat_of(staff, text)["messages"][0] for text in ("The shed is blue.", "The shed has a tin roof.")]
    act(client, "merge", messages, post="yes", content="The blue shed has a tin roof.")
    assert {row(message).superseded_by.content for message in messages} == {"The blue shed has a tin roof."}


@commits
def test_a_reply_that_quoted_an_absorbed_note_is_forgotten_with_the_merged_one(staff, client, model, dump):
    first = staff.save("The locker word is plumtree.")
    say(staff, "What is the locker word?")
    second = staff.save("The locker is by the pool.")
    act(client, "merge", [first, second], post="yes", content="The locker by the pool has the word plumtree.")
    staff.send("DELETE", f"/v1/memories/{second['id']}")
    assert "plumtre" not in dump()


@pytest.mark.parametrize("action", ["merge", "supersede"])
def test_one_memory_or_two_workspaces_are_refused_with_the_reason(staff, client, action):
    notes = [staff.save("Tea."), staff.save("Tea too.", workspace="other")]
    assert "Select from 2" in act(client, action, notes[:1]).text
    assert "one workspace" in act(client, action, notes).text


def test_any_one_can_supersede_the_others_and_that_can_be_undone(staff, client):
    notes = staff.save_all(["Plan A.", "Plan B.", "Plan C."])
    act(client, "supersede", notes, post="yes", current=row(notes[1]).pk)
    assert [row(note).superseded_by for note in notes] == [row(notes[1]), None, row(notes[1])]
    act(client, "restore", notes)
    assert not Memory.objects.exclude(superseded_by=None)


def test_forgetting_shows_what_goes_and_then_takes_just_that(staff, client):
    messages = chat_of(staff, "The loan is due in June.", "Noted, the loan is due then.")["messages"]
    summary = summaries.summarize(Conversation.objects.get())
    everything = {"action": "delete_selected", "_selected_action": 1, "select_across": 1}
    page = address(Memory, "changelist") + "?type=message"
    shown = client.post(page, everything)
    preview = shown.context["preview"]
    assert (preview.count, [entry.item for entry in preview.related]) == (len(messages), [summary])
    assert "Backups" in shown.text and Memory.objects.count() == 3
    chat_of(staff, "Said since.")
    client.post(page, everything | {"post": "yes", "token": shown.context["preview"].token})
    assert [memory.content for memory in Memory.objects.all()] == ["Said since."]


@pytest.mark.parametrize("action", ["pin", "unpin", "move", "merge", "supersede", "restore", "delete_selected"])
def test_reading_others_gives_no_right_to_change_theirs(ada, staff, client, action):
    notes, own = ada.save_all(["I'm allergic to peanuts.", "Plan B."]), row(staff.save("Mine."))
    before = list(Memory.objects.order_by("pk").values())
    fields = {"post": "yes", "destination": own.workspace_id, "content": "Merged.", "current": row(notes[0]).pk}
    act(client, action, notes, **fields)
    allow(staff, "read_others")
    assert act(client, action, notes, **fields).status_code == 403
    assert list(Memory.objects.order_by("pk").values()) == before


@commits
@pytest.mark.parametrize("telling", ["Remember that the locker word is plumtree", "Locker word is plumtree"])
def test_words_that_an_edit_removes_are_in_no_table(staff, client, model, settings, dump, telling):
    model.says("So it is plumtree.")
    told = talk(staff, telling, "Write a haiku with it.")
    say(staff, "What is my locker word?")
    staff.search("plumtree")
    settings.RECOLLECT_IDLE = 0
    for conversation in summaries.idle_conversations():
        summaries.summarize(conversation)
    memory = Memory.objects.get(indexed=True, content__icontains="locker word is plum", type__in=["note", "message"])
    assert edit(client, memory, content="Locker word is quince", forgets="on").status_code == 302
    assert "plumtre" not in dump()
    assert listed(staff, q="quince") == ["Locker word is quince"]
    assert "Write a haiku with it." in transcript(staff, told)


@commits
def test_an_edit_that_only_adds_leaves_replies_and_shows_them_the_new_text(staff, client, model):
    note = staff.save("The spare key is with Nadia.")
    reply = say(staff, "Who has the spare key?")
    edit(client, row(note), content="Since May, the spare key is with Nadia.")
    assert len(transcript(staff, reply)) == 2
    assert "Since May, the spare key is with Nadia." in staff.get(f"/api/v1/chats/{reply['conversation_id']}").text
