import pytest

from curation.duplicates import find_duplicates
from curation.models import AuditEntry, Duplicate
from memories.models import Conversation, Memory
from routing.models import Trace
from tests.curation.curating import act, address, allow, chat_of, edit, row


def log():
    return list(AuditEntry.objects.order_by("pk").values_list("actor_number", "action", "owners"))


@pytest.mark.parametrize(
    ("model", "page", "query", "action"),
    [
        (Memory, "changelist", "", "list"),
        (Memory, "changelist", "?q=plumtree", "search"),
        (Memory, "change", "", "read"),
        (Duplicate, "changelist", "", "list"),
        (Conversation, "changelist", "", "list"),
        (Conversation, "changelist", "?title__contains=plum", "search"),
        (Conversation, "change", "", "read"),
        (Trace, "changelist", "", "list"),
        (Trace, "change", "", "read"),
    ],
)
def test_every_reading_of_someone_elses_words_is_logged(ada, staff, client, model, page, query, action):
    ada.save_all(["The word is plumtree."] * 2)
    chat_of(ada, "Hello there.", title="plumtree")
    ada.search("plumtree")
    find_duplicates()
    allow(staff, "read_others")
    assert "plumtree" in client.get(address(model.objects.first(), page) + query).text
    assert log() == [(staff.user.pk, action, [ada.user.pk])]
    assert AuditEntry.objects.get().ids


def test_a_search_that_finds_nothing_is_logged_and_reading_ones_own_is_not(staff, client):
    client.get(address(row(staff.save("Tea.")), "change"))
    client.get(address(Memory, "changelist"), {"q": "tea"})
    assert log() == []
    allow(staff, "read_others")
    client.get(address(Memory, "changelist"), {"q": "coffee", "by": "words"})
    assert log() == [(staff.user.pk, "search", [])]


def test_autocomplete_gives_no_way_around_the_log(ada, admin_client):
    chat_of(ada, "Hello there.", title="plumtree")
    query = {"app_label": "memories", "model_name": "memory", "field_name": "conversation", "term": "plum"}
    assert admin_client.get("/admin/autocomplete/", query).json()["results"] == []


def test_changes_are_logged_by_id_and_no_log_or_message_keeps_a_word(ada, admin_client, dump):
    notes = ada.save_all(["The word is plumtree.", "Plumtree is the word."], workspace="words")
    pages = [admin_client.get(address(Memory, "changelist"), {"q": "plumtree"})]
    edit(admin_client, row(notes[0]), content="It is plumtree.")
    pages += [act(admin_client, "pin", notes), act(admin_client, "merge", notes, post="yes", content="Plumtree.")]
    pages += [act(admin_client, "delete_selected", notes, post="yes")]
    forgot = AuditEntry.objects.get(action="forget")
    assert (forgot.ids[:2], forgot.count) == ([note["id"] for note in notes], 4)  # with the texts before two edits
    assert {"edit", "pin", "merge"} <= {action for _, action, _ in log()}
    assert "plumtre" not in dump() + str([list(page.context["messages"]) for page in pages]).lower()


def test_forgetting_over_rest_is_logged_and_shown_to_its_owner_alone(ada, staff, client):
    for api in (ada, staff):
        note = api.save("Tea.")
        api.send("DELETE", f"/v1/memories/{note['id']}")
    assert log() == [(api.user.pk, "forget", [api.user.pk]) for api in (ada, staff)]
    for query in ({}, {"q": note["id"]}, {"q": "sam"}):
        [entry] = client.get(address(AuditEntry, "changelist"), query).context["cl"].result_list
        assert entry.ids == [note["id"]]


def test_not_even_a_superuser_can_change_the_log(ada, admin_client):
    ada.send("DELETE", f"/v1/memories/{ada.save('Tea.')['id']}")
    entry = AuditEntry.objects.get()
    assert {admin_client.post(address(entry, page), {"post": "yes"}).status_code for page in ("change", "delete")} == {
        403
    }
