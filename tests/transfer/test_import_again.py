"""A repeated import adds only what is new, and what was forgotten stays forgotten."""

import pytest

from tests.transfer.importing import added, chat, conversations, forget, imported, memories, texts
from transfer.importer import batches

SAID = ["My locker word is plumtree.", "Noted.", "ok", "Anything else?", "ok", "Goodbye."]
NOTES = [
    {"content": "The soup needs salt."},
    {"content": "Took the pills.", "timestamp": "2024-03-10"},
    {"content": "Took the pills.", "timestamp": "2024-03-11"},
    {"content": "Taxes are due in April.", "id": "n1"},
]


def test_one_more_turn_and_a_new_title_add_one_message(ada):
    assert added(imported(ada, [chat("a", *SAID), chat("b", "Tea?")])) == [2, 7, 0]
    forget(ada, "plumtree")
    job = imported(ada, [chat("a", *SAID, "One more.", title="Renamed"), chat("b", "Tea?")], "renamed.json")
    assert (added(job), job["forgotten"], job["already_stored"]) == ([0, 1, 0], 1, 6)
    assert sorted(each["title"] for each in conversations(ada)) == ["A chat", "Renamed"]
    assert texts(ada) == sorted([*SAID[1:], "One more.", "Tea?"])


def test_a_title_does_not_bring_back_what_was_forgotten(ada, dump):
    export = [chat("a", *SAID, title="Locker word plumtree")]
    imported(ada, export)
    forget(ada, "plumtree")
    imported(ada, export)
    assert "plumtree" not in dump()


def test_a_deleted_conversation_leaves_no_shell_and_comes_back_only_when_asked(ada):
    imported(ada, [chat("a", *SAID)])
    ada.send("DELETE", f"/v1/conversations/{conversations(ada)[0]['id']}")
    job = imported(ada, [chat("a", *SAID)])
    assert (added(job), job["forgotten"], conversations(ada)) == ([0, 0, 0], 6, [])
    assert added(imported(ada, [chat("a", *SAID)], include_forgotten="true")) == [1, 6, 0]


def test_notes_are_added_once_with_or_without_ids_and_times(ada):
    assert added(imported(ada, [*NOTES, NOTES[0]])) == [0, 0, 4]
    job = imported(ada, [{"content": "A new one."}, *NOTES])
    assert (added(job), job["already_stored"]) == ([0, 0, 1], 4)
    assert added(imported(ada, NOTES, workspace="copy")) == [0, 0, 4]


def test_forgotten_notes_stay_forgotten_for_that_user_alone(ada, bob):
    imported(ada, NOTES)
    for word in ("soup", "pills", "taxes"):
        forget(ada, word)
    assert (imported(ada, NOTES)["forgotten"], texts(ada)) == (4, [])
    assert added(imported(bob, NOTES)) == added(imported(ada, NOTES, include_forgotten="true")) == [0, 0, 4]


def test_conversations_without_ids_are_known_by_their_messages(ada):
    def export(*transcripts):
        return [{"messages": [{"role": "user", "content": text} for text in each]} for each in transcripts]

    assert added(imported(ada, export(["hi", "Tea?"], ["hi", "Soup?"], ["hi", "Tea?"]))) == [2, 4, 0]
    assert added(imported(ada, export(["hi", "Tea?", "Green."], ["hi", "Soup?"]))) == [0, 1, 0]


def test_what_live_chat_stored_or_forgot_under_the_same_id_is_not_added(ada):
    live = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(SAID[:4])]
    ada.ok("/v1/conversations", {"external_id": "a", "messages": live})
    forget(ada, "plumtree")
    assert added(imported(ada, [chat("a", *SAID)])) == [0, 2, 0]
    assert added(imported(ada, [chat("a", *SAID)])) == [0, 0, 0]
    assert texts(ada) == sorted(SAID[1:])


@pytest.mark.parametrize("batch", [2, 500])
def test_a_long_conversation_keeps_its_order_in_parts_too(ada, monkeypatch, batch):
    monkeypatch.setattr(batches, "BATCH", batch)
    said = [f"Message {number}." for number in range(11)]
    assert added(imported(ada, [chat("a", *said[:7])], workspace="new")) == [1, 7, 0]
    job = imported(ada, [chat("a", *said)])
    assert (added(job), job["already_stored"]) == ([0, 4, 0], 7)
    transcript = ada.get(f"/v1/conversations/{conversations(ada)[0]['id']}").json()
    assert [message["content"] for message in transcript["messages"]] == said


def test_a_long_file_does_not_replace_a_short_namesake_whose_words_it_happens_to_hold(ada):
    imported(ada, b"Call the dentist", "notes.txt")
    imported(ada, b"The dentist's sister will call on Friday about renting the garage and the garden.", "notes.txt")
    assert len(texts(ada)) == 2


def test_a_file_replaces_neither_another_of_its_name_nor_what_was_edited_here(ada):
    imported(ada, b"The shed key is under the blue pot.", "notes.txt")
    [note] = memories(ada)
    assert "Both were kept" in imported(ada, b"Taxes are due in April.", "notes.txt")["warnings"][0]
    ada.send("PATCH", f"/v1/memories/{note['id']}", {"content": "The shed key is under the blue pot, left."})
    imported(ada, b"The shed key is under the blue pot. Oil it.", "notes.txt")
    assert len(texts(ada)) == 3


def test_equal_dated_rows_are_separate_events_and_are_imported_once(ada):
    header, coffee = "date,text\n", "2025-03-01,Coffee 3.20\n"
    stored = [imported(ada, (header + coffee * rows).encode(), "spent.csv")["notes"] for rows in (2, 2, 3, 1)]
    assert stored == [2, 0, 1, 0]
