"""What a message's tools did is undone or kept before the message runs again."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.access import scope_of
from kos.effects.deletion import clear_old_words
from kos.effects.models import Effect
from kos.effects.redo import redo, undo_reversibly
from kos.effects.undo import undo_turn
from kos.work.models import Note
from memories.models import Mark, Memory
from tests.chat.talking import commits
from tests.kos.tools.calling import asking, confirm, run
from tests.kos.wiki import editing
from tests.kos.wiki.editing import edit, history, read, write
from tests.kos.work.working import context, items, plan, planned, share, start, titles

pytestmark = commits


def undo(caller, api=None):
    return " ".join(undo_turn(scope=scope_of((api or caller.scope).user), question_id=caller.question))


def done(caller, name, **arguments):
    outcome = run(caller, name, **arguments)
    if outcome.status == "waiting":
        [outcome] = confirm(caller, outcome.id)
    assert outcome.status == "done", outcome.result.text
    return outcome.result.text


def test_an_addition_is_taken_out_of_a_page_and_history_keeps_it(ada):
    page, caller = write(ada, "Camping", "a tent\n"), asking(ada, "Add it")
    done(caller, "kb_write", title="Camping", content="a torch", mode="append")
    assert "was taken out" in undo(caller)
    assert undo(caller) == ""
    assert history(ada, page) == ["a tent\n", "a tent\n\na torch", "a tent\n"]
    assert not Mark.objects.exists()

    for edited, left in [
        ("a big tent\n\na torch\n\nrope", "a big tent\n\nrope"),
        ("a torch is handy\n\na tent\n\na torch\n", "a torch is handy\n\na tent\n"),
    ]:
        edit(ada, page, content="a tent")
        done(caller, "kb_write", title="Camping", content="a torch", mode="append")
        edit(ada, page, content=edited)
        assert "was taken out" in undo(caller)
        assert read(ada, page)["content"] == left


@pytest.mark.parametrize("mode", ["create", "append", "replace"])
def test_a_page_write_that_a_person_built_on_is_kept_and_not_made_again(ada, mode):
    if mode != "create":
        write(ada, "Camping", "a tent")
    caller = asking(ada, "Write it")
    done(caller, "kb_write", title="Camping", content="a torch", mode=mode)
    [page] = editing.pages(ada)
    edit(ada, page, content="a torch, with batteries")
    assert "changed since" in undo(caller)
    assert "not done again" in done(caller, "kb_write", title="Camping", content="- One lamp", mode=mode)
    assert [each["content"] for each in editing.pages(ada)] == ["a torch, with batteries"]


def test_a_new_page_is_removed_and_a_replaced_text_comes_back(ada):
    page, caller = write(ada, "Menu", "soup"), asking(ada, "Write them")
    done(caller, "kb_write", title="Camping", content="a tent")
    done(caller, "kb_write", title="Camping", content="a torch", mode="append")
    done(caller, "kb_write", title="Menu", content="stew", mode="replace")
    undo(caller)
    assert (editing.titles(ada), history(ada, page)) == (["Menu"], ["soup", "stew", "soup"])

    marks = Mark.objects.count()
    done(caller, "kb_write", title="Hiking", content="boots")
    assert "was removed" in undo(caller)
    assert Mark.objects.count() == marks


def test_every_change_to_the_plan_is_undone(ada):
    plan(ada, "Gym", "Rent", "Bins", {"text": "Vet", "done": True})
    before, caller = items(ada), asking(ada, "Sort out my plan")
    for action, item in [("add", "Milk"), ("complete", "Gym"), ("move", "Rent"), ("remove", "Bins"), ("reopen", "Vet")]:
        done(caller, "daily_plan", action=action, item=item, to="tomorrow" * (action == "move"))
    done(caller, "daily_plan", action="clear")
    assert planned(ada) == []
    assert undo(caller) == "The earlier version's change to the plan was undone."
    assert (items(ada), planned(ada, "tomorrow")) == (before, [])


def test_an_item_that_was_ticked_since_stays_and_is_not_added_again(ada):
    caller = asking(ada, "Add milk and stamps")
    for item in ("Buy milk", "Buy stamps"):
        done(caller, "daily_plan", action="add", item=item)
    ada.send("PATCH", f"/v1/plans/today/items/{items(ada)[0]['id']}", {"done": True})
    assert "was kept" in undo(caller)
    for item in ("Buy some fresh milk", "Buy postage stamps"):
        done(caller, "daily_plan", action="add", item=item)
    assert planned(ada) == ["Buy milk", "Buy postage stamps"]


def test_threads_notes_and_the_focus_are_undone(ada):
    start(ada, "Kitchen", note="By hand")
    ada.send("PATCH", "/v1/kos/session", {"focus": "Kitchen"})
    before, caller = context(ada), asking(ada, "Sort out my threads")
    done(caller, "thread_management", action="rename", to="Scullery", note="Tiles ordered")
    done(caller, "thread_management", action="close")
    done(caller, "thread_management", action="create", title="Garden", note="Dig")
    done(caller, "session_state", action="set", focus="Garden", domain="creative")
    assert "kept" not in undo(caller)
    assert (context(ada), titles(ada), Note.objects.count()) == (before, ["Kitchen"], 1)


def test_a_thread_that_was_written_on_since_is_kept_and_not_started_again(ada):
    caller = asking(ada, "Start it")
    done(caller, "thread_management", action="create", title="Garden")
    [thread] = ada.get("/v1/threads").json()["results"]
    ada.send("PATCH", f"/v1/threads/{thread['id']}", {"title": "Allotment", "note": "By hand"})
    assert "was kept" in undo(caller)
    done(caller, "thread_management", action="create", title="Garden")
    assert titles(ada) == ["Allotment"]


def test_a_member_who_regenerates_a_shared_message_cannot_touch_its_authors_plan(ada, bob):
    caller = asking(ada, "Add it")
    done(caller, "daily_plan", action="add", item="Gym")
    assert undo(caller, bob) == ""
    share(ada, "default", bob, "write")
    assert "was kept" in undo(caller, bob)
    assert planned(ada) == ["Gym"]


@pytest.mark.parametrize("how", ["forgetting", "topic", "age"])
def test_the_words_held_for_undo_do_not_last(ada, how):
    plan(ada, "Collect the plumtree parcel")
    caller = asking(ada, "Clear my plan")
    done(caller, "daily_plan", action="clear")
    assert Effect.objects.filter(old_text__contains="plumtree").exists()
    if how == "age":
        Effect.objects.update(created_at=timezone.now() - timedelta(8))
        clear_old_words()
    elif how == "topic":  # which finds no memory, but only another item
        plan(ada, "Prune the plumtree")
        ada.ok("/v1/forget", {"token": ada.ok("/v1/forget", {"query": "plumtree"})["token"]})
    else:
        ada.send("DELETE", f"/v1/memories/{ada.save('The plumtree parcel is late')['id']}")
    assert not Effect.objects.filter(old_text__contains="plumtree").exists()
    assert "was kept" in undo(caller)
    ada.send("DELETE", f"/v1/memories/{Memory.objects.get(pk=caller.question).public_id}")
    assert not Effect.objects.exists()


@pytest.mark.parametrize("is_changed_meanwhile", [False, True])
def test_what_was_undone_can_be_put_back_unless_something_changed_meanwhile(ada, is_changed_meanwhile):
    def everything():
        pages = [(page["id"], page["title"], page["content"], page["backlinks"]) for page in editing.pages(ada)]
        return pages, context(ada), sorted(ada.search("lantern"))

    menu, scope = write(ada, "Menu", "[[Camping]]"), scope_of(ada.user)
    plan(ada, "Gym")
    caller = asking(ada, "Do it all")
    untouched = everything()
    done(caller, "kb_write", title="Camping", content="a lantern")
    done(caller, "kb_write", title="Menu", content="stew", mode="append")
    done(caller, "memory_save", content="The lantern is in the shed.")
    done(caller, "daily_plan", action="add", item="Milk")
    done(caller, "daily_plan", action="remove", item="Gym")
    done(caller, "thread_management", action="create", title="Garden", note="Dig")
    done(caller, "session_state", action="set", focus="Garden")
    made, undone = everything(), undo_reversibly(scope=scope, question_ids=[caller.question])
    assert everything() == untouched
    if is_changed_meanwhile:
        edit(ada, menu, content="Closed.")
        assert not redo(scope=scope, undone=undone)
        assert (planned(ada), read(ada, menu)["content"]) == (["Gym"], "Closed.")
    else:
        assert redo(scope=scope, undone=undone)
        assert everything() == made
        assert "kept" not in undo(caller)
        assert everything() == untouched


def test_an_item_that_was_already_on_the_plan_is_not_taken_off(ada):
    plan(ada, "Gym")
    caller = asking(ada, "Add it")
    done(caller, "daily_plan", action="add", item="gym")
    assert (undo(caller), planned(ada)) == ("", ["Gym"])


def test_the_question_before_replacing_a_long_page_says_what_would_go(ada):
    write(ada, "Log", "A line.\n" * 1600)
    outcome = run(asking(ada, "Tidy it"), "kb_write", title="Log", content="Short.", mode="replace")
    assert (outcome.status, "all of its 12,800 characters" in outcome.result.text) == ("waiting", True)
