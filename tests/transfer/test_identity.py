"""An import never takes two things for one, replaces no text, and leaves a person's corrections alone."""

import pytest

from memories.models import Mark, Pair
from tests.curation.curating import chat_of
from tests.memories.test_versions import current, history, patch
from tests.transfer.importing import added, chat, conversations, exported, forget, imported, memories

UUID = "0b5c2e0e-6f0a-4c59-9d3e-1a2b3c4d5e6f"
HELLO = ["hi", "Hello!"]


def record(*said, numbered=False, day=None, **fields):
    messages = [
        {"role": ("user", "assistant")[at % 2], "content": text}
        | ({"id": at + 1} if numbered else {})
        | ({"timestamp": f"2024-03-{day}T10:0{at}:00Z"} if day else {})
        for at, text in enumerate(said)
    ]
    return {"messages": messages, **fields}


def transcripts(api):
    read = (api.get(f"/v1/conversations/{each['id']}").json() for each in conversations(api))
    return sorted([message["content"] for message in each["messages"]] for each in read)


@pytest.mark.parametrize("shape", [{}, {"numbered": True}, {"day": 10}])
@pytest.mark.parametrize("opening", [[], HELLO])
def test_two_files_that_number_their_conversations_from_1_stay_apart_as_they_grow(ada, shape, opening):
    talks = [[*opening, "Soup?", "Noted."], [*opening, "Tea?", "Noted."]]
    for grown in ([], [], ["More."]):
        for talk in talks:
            imported(ada, [record(*talk, *grown, id=1, **shape)])
        assert transcripts(ada) == [[*talk, *grown] for talk in talks]
    assert [each["external_id"] for each in conversations(ada)] == ["1", "1"]
    assert not any(each["superseded_by"] for each in memories(ada))


def test_numbered_conversations_also_stay_apart_through_an_export(ada, bob):
    for api, text in ((ada, "Soup?"), (ada, "Tea?"), (bob, "Jam?")):
        imported(api, [record(text, "Noted.", id=1, day=10)])
    assert [added(imported(bob, exported(ada))) for _ in range(2)] == [[2, 4, 0], [0, 0, 0]]
    assert transcripts(bob) == [[text, "Noted."] for text in ("Jam?", "Soup?", "Tea?")]


def test_chats_with_the_same_opening_are_two_in_one_file_or_under_two_titles(ada):
    talks = [HELLO, [*HELLO, "Tea?"]]
    for order in (talks, talks[::-1]):
        imported(ada, [record(*talk) for talk in order])
        assert transcripts(ada) == talks
    assert added(imported(ada, [record(*HELLO), record(*HELLO, "Tea?", "Green.")])) == [0, 1, 0]
    imported(ada, [record("yo", "Hey.", title="Trip")])
    assert added(imported(ada, [record("yo", "Hey.", "Taxes?", title="Tax")])) == [1, 3, 0]


def test_a_unique_id_is_one_conversation_whatever_changed_in_it(ada):
    imported(ada, [record("Tea?", "Green.", id=UUID)])
    assert added(imported(ada, [record("Soup?", "Leek.", id=UUID)])) == [0, 2, 0]


def test_numbered_notes_of_two_files_are_no_versions_but_those_with_a_unique_id_are(ada):
    for text, day in (("Apples", "10"), ("Pears", "11"), ("Pears", "12")):
        imported(ada, [{"id": 1, "content": text, "date": f"2024-03-{day}"}, {"id": UUID, "content": f"{text}!"}])
    assert current(ada) == ["Apples", "Pears", "Pears", "Pears!"]


def test_a_newer_file_is_a_version_and_nothing_counts_as_forgotten(ada):
    said = [f"The shed key is under the {colour} pot." for colour in ("blue", "red")]
    imported(ada, said[0].encode(), "shed.txt")
    patch(ada, memories(ada)[0], anchor=True)
    assert "earlier versions" in imported(ada, said[1].encode(), "shed.txt", embed=True)["warnings"][0]
    job = imported(ada, said[0].encode(), "shed.txt")
    assert (job["already_stored"], job["forgotten"], Mark.objects.count()) == (1, 0, 0)
    assert (history(ada, memories(ada)[0]), current(ada)) == (said, said[1:])
    assert [each["anchor"] for each in memories(ada)] == [True, False]
    assert ada.search("Where is the key?")[0] == said[1]


OLD, CORRECTED = "The gate code is 1111.", "The gate code is 2222."


@pytest.mark.parametrize("keep_version", [False, True])
@pytest.mark.parametrize(
    ("content", "name"),
    [
        (OLD.encode(), "gate.txt"),
        ([{"content": OLD}], "notes.json"),
        ([{"content": OLD, "id": UUID, "date": "2024-03-10"}], "notes.json"),
        ([record(OLD, "Fine.")], "chats.json"),
        ([chat("a", OLD, "Fine.")], "chats.json"),
    ],
    ids=["file", "note", "note with an id", "message", "message with an id"],
)
def test_a_correction_stays_current_when_the_file_is_brought_back(ada, content, name, keep_version):
    imported(ada, content, name)
    patch(ada, memories(ada, q="gate")[0], content=CORRECTED, keep_version=keep_version)
    for fields in ({}, {"include_forgotten": "true"}):
        assert added(imported(ada, content, name, embed=True, **fields)) == [0, 0, 0]
        assert current(ada, q="gate") == [CORRECTED]


def test_a_newer_file_waits_for_review_beside_a_correction_also_after_an_export(ada, bob):
    said = [f"The shed key is under the {colour} pot." for colour in ("blue", "green", "red")]
    imported(ada, said[0].encode(), "shed.txt")
    patch(ada, memories(ada)[0], content=said[1], keep_version=True)
    imported(bob, exported(ada))
    for api in (ada, bob):
        assert added(imported(api, said[0].encode(), "shed.txt")) == [0, 0, 0]
        assert "To review" in imported(api, said[2].encode(), "shed.txt")["warnings"][0]
        assert current(api) == said[1:]
    assert Pair.objects.filter(state="open").count() == 2


def test_an_edit_arrives_with_a_later_export_and_an_older_export_does_not_undo_it(ada, bob):
    note = ada.save("Apples")
    exports = [exported(ada)]
    for text in ("Pears", "Plums"):
        patch(ada, note, content=text)
        exports.append(exported(ada))
    for export in (*exports, *exports[:2]):
        imported(bob, export)
        imported(ada, export)
    assert (history(bob, memories(bob)[0]), history(ada, note)) == (["Apples", "Pears", "Plums"], ["Plums"])


def test_a_title_that_the_user_chose_stays(ada):
    imported(ada, [record("Tea?", title="Old")])
    ada.send("PATCH", f"/v1/conversations/{conversations(ada)[0]['id']}", {"title": "Mine"})
    imported(ada, [record("Tea?", "Green.", title="Old")])
    assert [(each["title"], each["message_count"]) for each in conversations(ada)] == [("Mine", 2)]


def test_a_message_with_a_known_id_and_new_words_is_a_version(ada):
    for text in ("Apples", "Pears", "Pears"):
        message = {"role": "user", "content": text, "external_id": "m1"}
        saved = ada.ok("/v1/conversations", {"external_id": "c", "messages": [message]})
    assert (history(ada, saved["messages"][0]), current(ada)) == (["Apples", "Pears"], ["Pears"])


def test_a_version_stays_outdated_when_the_next_one_is_left_out(ada, bob):
    for text in ("Apples", "Pears", "Plums"):
        ada.save(text, external_id="k")
    imported(bob, exported(ada))
    for word in ("Apples", "Pears"):
        forget(bob, word)
    Mark.objects.all().delete()
    bob.save("Pears", timestamp=memories(ada, q="Pears")[0]["timestamp"])
    forget(bob, "Pears")
    imported(bob, exported(ada))
    assert (len(memories(bob)), current(bob)) == (2, ["Plums"])


def test_a_restored_fact_can_be_superseded(ada, bob):
    chat_of(ada, "I live in Northby.")
    imported(bob, exported(ada), embed=True)
    bob.save("I moved to Southby.")
    assert current(bob) == ["I moved to Southby."]
