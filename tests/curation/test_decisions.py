"""What a person decided is listed, outlasts edits, and can be undone."""

import pytest
from django.urls import reverse

from accounts.models import Share
from curation.models import Decision
from memories.models import Conversation, Memory, Pair
from tests.curation.curating import act, address, allow, chat_of, edit, row
from tests.memories.changes.conftest import unsure  # noqa: F401
from tests.memories.test_versions import current, history, patch

MONDAYS, THURSDAYS = "I go to the gym on Mondays.", "I go to the gym on Thursdays."
HOLDING = {"newer": [THURSDAYS], "older": [MONDAYS], "both": [MONDAYS, THURSDAYS]}


def do(client, memory, what, **fields):
    return client.post(f"/memory/items/{memory['id']}", {"do": what, **fields})


def decided(client):
    return list(client.get("/memory/review").context["page"])


def undo(client):
    return client.post(f"/memory/pairs/{decided(client)[0].pk}/undo")


@pytest.mark.usefixtures("unsure")
@pytest.mark.parametrize("decision", HOLDING)
def test_a_decision_survives_edits_of_either_and_can_be_undone(me, client, decision):
    notes = [me.save(text) for text in (MONDAYS, THURSDAYS)]
    client.post(f"/memory/pairs/{Pair.objects.get().pk}", {"decision": decision})
    for note in notes:
        do(client, note, "edit", content=f"{note['content']} Mostly.")
        patch(me, note, content=f"{note['content']} Really.")
    assert current(me) == [f"{text} Really." for text in HOLDING[decision]]
    assert (len(decided(client)), client.get("/memory/review").context["waiting"]) == (1, 0)
    undo(client)
    [waiting] = client.get("/memory/review").context["comparisons"]
    assert (waiting.pair.older, waiting.pair.newer, len(current(me)), decided(client)) == (*map(row, notes), 2, [])


def test_still_true_survives_an_edit_and_can_be_undone(me, client):
    older, newer = (me.save(text) for text in ("I live in Northby.", "I moved to Southby."))
    do(client, older, "restore")
    do(client, newer, "edit", content="I moved to Westby.")
    assert current(me) == ["I live in Northby.", "I moved to Westby."]
    undo(client)
    assert (row(older).superseded_by, decided(client)) == (row(newer), [])


def test_the_admin_lists_decisions_and_undoes_them_for_those_who_may_write(staff, client, api_for):
    notes = staff.save_all(["Plan A.", "Plan B."])
    act(client, "supersede", notes, post="yes", current=row(notes[0]).pk)
    edit(client, row(notes[0]), content="Plan A, revised.")
    assert current(staff) == ["Plan A, revised."]
    undoing, reader = reverse("admin:curation_decision_act", args=[Pair.objects.get().pk]), api_for("cy", is_staff=True)
    allow(reader, "read_others")
    for user, may in ((reader.user, False), (staff.user, True)):
        client.force_login(user)
        page = client.get(address(Decision, "changelist")).text
        assert ("Plan B." in page, undoing in page) == (True, may)
        assert client.post(undoing).status_code == (302 if may else 403)
    assert (len(current(staff)), Pair.objects.count()) == (2, 0)


def test_an_edit_and_a_merge_can_be_undone(me, client):
    first, second = me.save_all(["Boil the water.", "Steep the tea."])
    pair = Pair.objects.create(
        workspace=row(first).workspace, kind="duplicate", older=row(first), newer=row(second), score=1
    )
    client.post(f"/memory/pairs/{pair.pk}", {"decision": "merge", "content": "Boil and steep."})
    assert current(me) == ["Boil and steep."]
    undo(client)
    assert Pair.objects.get().state == "open"
    assert "Use this text" in client.get("/memory").text
    do(client, {"id": Memory.objects.get(content="Steep the tea.").public_id}, "undo-edit")
    assert current(me) == ["Boil the water.", "Steep the tea."]
    me.send("DELETE", f"/v1/memories/{second['id']}")
    assert [each.content for each in Memory.objects.all()] == ["Boil the water."]


def test_an_edit_that_forgets_also_reaches_the_kept_versions(me, client, dump):
    note = me.save("The locker word is plumtree.")
    do(client, note, "edit", content="The locker word is plumtree, in capitals.")
    do(client, note, "edit", content="The locker has a word.", forgets="on")
    assert "plumtre" not in dump()


def test_an_unpinned_fact_stays_so_and_a_superseded_pin_stays_in_view(me, client):
    fact, home = me.save("I'm allergic to peanuts."), me.save("I live in Northby.", anchor=True)
    do(client, fact, "unpin")
    do(client, fact, "edit", content="I'm allergic to walnuts.")
    me.save("I moved to Southby.")
    assert not row(fact).anchor and row(home).pinned and row(home).superseded_by
    for page in ("/memory/about-me", "/memory"):
        card = client.get(page).text.split(f'id="{home["id"]}"')[1].split("</li>")[0]
        assert all(word in card for word in ("earlier version", "pinned", "Unpin", "Still true"))
    do(client, home, "unpin")
    (current,) = me.get("/v1/profile").json()["facts"]
    assert (current["text"], current["history"][0]["text"]) == ("I moved to Southby.", "I live in Northby.")
    assert f'id="{home["id"]}"' not in client.get("/memory/about-me").text


def test_a_move_asks_when_the_readers_change_and_earlier_versions_stay_private(me, bob, client):
    private, team = (row(me.save("Here.", workspace=name)).workspace for name in ("private", "team"))
    Share.objects.create(workspace=team, user=bob.user)
    note = me.save("The plan is plumtree.")
    do(client, note, "edit", content="The plan is ready.")
    assert [name for _, name in do(client, note, "move").context["workspaces"]] == ["default", "private", "team"]
    assert do(client, note, "move", destination="new").status_code == 400
    do(client, note, "move", destination=private.pk)
    assert private.memories.count() == 3
    asked = do(client, note, "move", destination=team.pk, agreed="yes")
    assert "readable by bob" in asked.text and row(note).workspace == private
    do(client, note, "move", destination=team.pk, agreed=asked.context["move"].agreement)
    assert (history(bob, note), current(me, workspace="private")) == (["The plan is ready."], ["Here."])
    assert "no longer be readable by bob" in do(client, note, "move", destination=private.pk).text


@pytest.mark.parametrize("way", ["page", "api"])
@pytest.mark.parametrize("is_decided", [False, True])
def test_a_move_parts_what_was_detected_but_not_what_was_decided(me, client, request, way, is_decided):
    if is_decided:
        request.getfixturevalue("unsure")
    novel = row(me.save("Chapter one.", workspace="novel")).workspace
    older, newer = map(me.save, (MONDAYS, THURSDAYS) if is_decided else ("I live in Northby.", "I moved to Southby."))
    if is_decided:
        client.post(f"/memory/pairs/{Pair.objects.get().pk}", {"decision": "newer"})
    assert row(older).superseded_by
    if way == "page":
        do(client, newer, "move", destination=novel.pk)
    else:
        patch(me, newer, workspace="novel")
    assert (row(newer).workspace, current(me, workspace="default")) == (novel, [] if is_decided else [older["content"]])


def test_a_guest_neither_moves_a_memory_out_nor_is_offered_to(ada, staff, client):
    note, own = ada.save("Hers."), row(staff.save("Mine.")).workspace
    Share.objects.create(workspace=row(note).workspace, user=staff.user, can_write=True)
    assert "Only a workspace&#x27;s owner" in act(client, "move", [note], post="yes", destination=own.pk).text
    page = client.get(address(Memory, "changelist"), {"owner": ada.user.pk}).text
    assert (row(note).owner, 'value="pin"' in page, 'value="move"' in page) == (ada.user, True, False)


def test_staff_are_offered_actions_only_on_what_they_may_change(ada, staff, client):
    [hers] = chat_of(ada, "Hers.")["messages"]
    allow(staff, "read_others")
    for model in (Memory, Conversation):
        page = client.get(address(model, "changelist")).text
        assert "Hers." in page and 'name="action"' not in page and 'name="_selected_action"' not in page
    assert client.get(address(row(hers), "change")).status_code == 200
    own = staff.save("Mine.")
    assert client.get(address(Memory, "changelist")).text.count('name="_selected_action"') == 1
    assert act(client, "pin", [own], select_across="1").status_code == 200
    assert (row(own).pinned, row(hers).pinned) == (True, False)
