import pytest
from django.db import transaction
from django.utils import timezone

from accounts.access import writable_workspace
from accounts.models import Share, Workspace
from inference.encoder import current_encoder
from memories import services
from memories.changes import candidates, judge, note_changes
from memories.indexing import entries
from memories.models import Memory, Pair


def links():
    return dict(Memory.objects.exclude(superseded_by=None).values_list("content", "superseded_by__content"))


def say(api, *messages, **fields):
    api.ok("/v1/conversations", {"messages": [{"role": "user", "content": text, **fields} for text in messages]})


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("I live in Northby", "I moved to Southby"),
        ("I live in Northby", "I live in Southby"),
        ("Tom lives in Northby.", "Tom moved to Southby."),
        ("I work at Hartwell.", "I started a new job at Pinecrest."),
        ("I have two children", "I have no children"),
        ("The spare key is with Nadia.", "The spare key is under the pot."),
        ("need to book the boiler service", "boiler service is booked, cross it off"),
        ("I love rhubarb.", "I don't like rhubarb anymore."),
        ("The shed code is 1234.", "The shed code is 9876."),
        ("Choir practice is on Monday.", "Choir practice has moved to Thursday."),
        ("Any tips for a damp cellar? I live in Northby.", "What a month. We moved to Southby, so what should I see?"),
    ],
)
def test_a_newer_statement_supersedes_the_one_it_replaces(ada, older, newer):
    old, new = ada.save(older), ada.save(newer)
    assert ada.get(f"/v1/memories/{old['id']}").json()["superseded_by"] == new["id"]


def test_what_can_hold_together_supersedes_nothing(ada):
    for text in [
        "I live in Northby",
        "I have a cat",
        "I have a canoe",
        "My sister lives in Eastby",
        "Should I move to Westby?",
        "I'm thinking of moving to Westby.",
        "I'm visiting Westby this week.",
        "I used to live in Oldby.",
        "I moved to Oldby in 2004.",
        "My password is maple",
        "My password is too short",
        "spent 3.40 on a coffee",
        "spent 4.10 on a coffee",
        "ran 5k this morning",
        "ran 8k today",
        'Translate this: "I moved to Westby."',
    ]:
        ada.save(text)
    assert links() == {}


def test_only_the_same_speakers_own_words_in_the_same_workspace_count(ada, bob):
    say(ada, "I live in Northby")
    say(ada, "I moved to Southby", role="assistant")
    say(ada, "I moved to Eastby", speaker="Kim")
    ada.save("I moved to Westby", workspace="novel")
    bob.save("I moved to Farby")
    assert links() == {}
    say(ada, "I moved to Newby", speaker="Kim")
    assert links() == {"I moved to Eastby": "I moved to Newby"}


def test_where_several_people_write_an_unsigned_statement_is_only_queued(ada, bob):
    ada.save("I live in Northby", workspace="club")
    Share.objects.create(workspace=Workspace.objects.get(name="club"), user=bob.user, can_write=True)
    bob.save("I live in Southby", workspace="ada/club")
    assert (links(), Pair.objects.get().state) == ({}, "open")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1)])
def test_versions_form_one_chain_in_whichever_order_they_arrive(ada, order):
    texts = ["I live in Northby", "I moved to Southby", "I moved to Westby"]
    for place in order:
        ada.save(texts[place], timestamp=f"202{place}-01-01T12:00:00Z")
    assert links() == {texts[0]: texts[1], texts[1]: texts[2]}


def test_a_change_is_found_behind_many_notes_with_the_same_words(ada):
    ada.save("I live in Northby")
    ada.save_all([f"Friend{number} lives in Town{number}" for number in range(60)])
    ada.save("I moved to Southby")
    assert links() == {"I live in Northby": "I moved to Southby"}


def test_a_doubtful_pair_is_queued_and_hides_nothing(ada, unsure):
    ada.save_all(["I take the bus to work.", "I cycle to work now."])
    pair = Pair.objects.get()
    assert (links(), pair.kind, pair.state) == ({}, "contradiction", "open")
    assert pair.reason
    assert "bus" not in pair.reason


def test_an_import_may_look_for_changes_later_and_twice(ada):
    drafts = [services.Draft("I live in Northby"), services.Draft("I moved to Southby")]
    prepared = entries.prepare([draft.as_memory(timezone.now()) for draft in drafts], current_encoder())
    with transaction.atomic():
        for each in prepared:
            services.place(each.memory, writable_workspace(ada.user, None))
        entries.lock_workspaces([prepared[0].memory.workspace_id])
        services.insert(prepared, find_changes=False)
    assert links() == {}
    for _ in range(2):
        note_changes(Memory.objects.all())
    assert (links(), Pair.objects.count()) == ({"I live in Northby": "I moved to Southby"}, 0)


def test_a_message_that_states_nothing_is_not_judged(ada, monkeypatch):
    ada.save("I live in Peru")
    monkeypatch.setattr(judge, "log_odds", lambda cases: pytest.fail("It was judged."))
    say(ada, "Thanks! What is the capital of Peru?")
    assert links() == {}


@pytest.mark.parametrize(
    ("told", "correction"), [("vet is on the 3rd", "oh wait, the 5th"), ("paid 38 for the taxi", "sorry no, it was 48")]
)
def test_the_next_message_may_correct_without_naming_its_subject(ada, told, correction):
    say(ada, told, correction)
    assert links() == {told: correction}


def test_without_the_judge_a_likely_change_is_only_queued(ada, monkeypatch):
    monkeypatch.setattr(judge, "load", lambda: None)
    ada.save_all(["I live in Northby", "I live in Southby now"])
    assert (links(), Pair.objects.get().state) == ({}, "open")


def test_a_large_workspace_is_searched_through_its_index(ada, monkeypatch):
    monkeypatch.setattr(candidates, "_has_index", lambda workspace_id: True)
    for text in ("The shed code is 1234.", "I have a canoe.", "The shed code is 9876."):
        ada.save(text)
    assert links() == {"The shed code is 1234.": "The shed code is 9876."}


def test_editing_a_memory_reconsiders_its_links(ada):
    _, new = ada.save_all(["I live in Northby", "I moved to Southby"])
    ada.send("PATCH", f"/v1/memories/{new['id']}", {"content": "My sister moved to Southby"})
    assert links() == {}
    ada.send("PATCH", f"/v1/memories/{new['id']}", {"content": "I moved to Westby"})
    assert links() == {"I live in Northby": "I moved to Westby"}
    ada.send("PATCH", f"/v1/memories/{new['id']}", {"workspace": "novel"})
    assert links() == {}


def test_forgetting_the_middle_of_a_chain_leaves_the_oldest_superseded(ada):
    _, middle, last = ada.save_all(["I live in Northby", "I moved to Southby", "I moved to Westby"])
    ada.send("DELETE", f"/v1/memories/{middle['id']}")
    assert links() == {"I live in Northby": "I moved to Westby"}
    ada.send("DELETE", f"/v1/memories/{last['id']}")
    assert links() == {}


@pytest.mark.parametrize("document_is_newer", [True, False])
@pytest.mark.parametrize(
    "document",
    [
        {"content": "I live in Westby.", "external_id": "file:memoir.md"},
        {"content": "I live in Westby. " + "The winters were long. " * 200},
    ],
)
def test_a_document_neither_supersedes_nor_is_superseded(ada, document, document_is_newer):
    notes = [{"content": "I live in Northby."}, document]
    for note in notes if document_is_newer else reversed(notes):
        ada.ok("/v1/memories", note)
    assert (links(), Pair.objects.count()) == ({}, 0)


def test_a_bare_correction_corrects_only_the_last_thing_said(ada, monkeypatch):
    monkeypatch.setattr(judge, "log_odds", lambda cases: [6.0 if "wait" in each.newer else -6.0 for each in cases])
    say(ada, "vet is on the 3rd", "dentist is on the 9th", "oh wait, the 5th")
    assert (links(), Pair.objects.count()) == ({"dentist is on the 9th": "oh wait, the 5th"}, 0)


def test_rows_of_one_template_saved_together_are_not_judged(ada, monkeypatch):
    monkeypatch.setattr(judge, "log_odds", lambda cases: [6.0] * len(cases))
    ada.save_all([f"The ladder is in bay {number}." for number in range(4)])
    assert (links(), Pair.objects.count()) == ({}, 0)
