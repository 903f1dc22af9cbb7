"""What the exports hold beside plain messages, and the exports that are refused by name."""

import json

import pytest

from tests.transfer.read_samples import MARCH_10, chatgpt, claude, node, open_webui, read, refusal, utc, zipped
from transfer.readers import omissions

PLACEHOLDER = (
    "```\nViewing artifacts created via the Analysis Tool web feature preview isn’t yet supported on mobile.\n```"
)


def artifact(**call):
    return {"type": "tool_use", "name": "artifacts", "input": {"id": "letter", **call}}


def marker(*fields):
    return "\ue200" + "\ue202".join(fields) + "\ue201"


def canvas(key, parent, command, call):
    content = {"content_type": "code", "text": json.dumps(call)}
    return node(key, parent, "assistant", content, recipient=f"canmore.{command}_textdoc")


def test_claudes_attachments_and_artifacts_are_messages_and_its_placeholder_is_not():
    lease = {"file_name": "lease.txt", "extracted_content": "My name is Edith."}
    files = [{"file_name": "lease.txt"}, {"file_name": "door.png"}]
    created = artifact(command="create", title="Letter", content="Dear Edith, the tap drips.")
    done, search = {"type": "tool_result", "name": "artifacts"}, {"type": "tool_use", "name": "web_search"}
    edits = [artifact(command="update", old_str="tap", new_str="roof"), artifact(old_str="absent", new_str="P.S.")]
    found = read(
        claude(
            {"uuid": "1", "sender": "human", "text": "", "attachments": [lease], "files": files},
            {"uuid": "2", "sender": "assistant", "text": PLACEHOLDER, "content": [search, created, done]},
            {
                "uuid": "3",
                "sender": "assistant",
                "content": [{"type": "text", "text": f"{PLACEHOLDER}\nDone."}, *edits],
            },
        )
    )
    assert [(each.role, each.speaker, each.content) for each in found.drafts] == [
        ("user", "Attachment", "lease.txt\n\nMy name is Edith."),
        ("assistant", None, "Letter\n\nDear Edith, the tap drips."),
        ("assistant", None, "Done."),
        ("assistant", None, "Dear Edith, the roof drips."),
        ("assistant", None, "P.S."),
    ]
    assert found.left_out == {omissions.FILE: 1, omissions.TOOL: 1}


def test_claudes_projects_and_memories_are_documents():
    document = {"uuid": "d", "filename": "hives.md", "content": "Three hives.", "created_at": "2024-03-10T12:00Z"}
    project = {
        "uuid": "p",
        "name": "Bees",
        "description": "An apiary",
        "prompt_template": "Be brief",
        "docs": [document],
    }
    memory = {"conversations_memory": "Keeps bees", "project_memories": {"p": "Lost a queen"}}
    files = {"account_uuid": "a", "memory_files": [{"path": "/work.md", "content": "Sells honey"}]}
    export = {"conversations.json": [claude()], "memories.json": [memory, files], "projects.json": [project]}
    found = read(zipped(export | {"users.json": [{"uuid": "u", "full_name": "Ada"}]}))
    assert (found.format, sum(found.left_out.values())) == ("claude", 1)
    assert [note.content for note in found.notes] == [
        "Claude's memory\n\nKeeps bees",
        "Claude's memory of a project\n\nLost a queen",
        "Claude's memory: work.md\n\nSells honey",
        "Bees\n\nAn apiary\n\nBe brief",
        "hives.md\n\nThree hives.",
    ]
    assert all(note.external_id.startswith("file:") for note in found.notes)
    assert read(project).notes[-1].timestamp == utc(2024, 3, 10, 12)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (marker("product_entity", '["turn0product1","Acme kettle"]'), " Acme kettle"),
        (marker("products", '{"selections":[["turn0product1","Acme"],["turn0product2","Brill"]]}'), " Acme, Brill"),
        (marker("url", "the shop", "https://example.com"), " [the shop](https://example.com)"),
        (marker("url", "the shop", "turn0search1"), " the shop"),
        (marker("genui", '{"math_block_widget_always_prefetch_v2":{"content":"y=x^2"}}'), " $$y=x^2$$"),
        (marker("movie", "Alien"), " Alien"),
        (marker("filecite", "turn0file0", "L1-L4"), ""),
    ],
)
def test_chatgpts_markers_keep_the_words_that_they_show(written, shown):
    assert read({"mapping": node("1", None, "assistant", f"See {written}.")}).texts == [f"See{shown}."]


def test_chatgpts_canvas_and_reports_are_messages():
    state = json.dumps({"report_message": {"content": {"parts": ["Bins are emptied weekly."]}}})
    updates = [{"pattern": "the (bins)", "replacement": r"our \1"}, {"pattern": "(", "replacement": "Yours"}]
    mapping = (
        canvas("1", None, "create", {"name": "Letter", "type": "document", "content": "Empty the bins."})
        | canvas("2", "1", "update", {"updates": updates})
        | canvas("3", "2", "update", {"updates": [{"pattern": ".*", "multiple": True, "replacement": "Thanks."}]})
        | node("4", "3", "tool", "", metadata={"chatgpt_sdk": {"widget_state": state}})
        | node("5", "4", "tool", f"The latest state of the widget is: {state}")
    )
    assert read({"mapping": mapping}).texts == [
        "Letter\n\nEmpty the bins.",
        "Letter\n\nEmpty our bins.\n\nYours",
        "Letter\n\nThanks.",
        "Bins are emptied weekly.",
    ]


def test_custom_instructions_are_notes_once():
    context = {"content_type": "user_editable_context", "user_profile": "The user provided:\n```I keep bees.```"}
    export = [chatgpt("c1"), chatgpt("c2")]
    for each in export:
        each["mapping"] |= node("root", None, "user", context, metadata={"is_visually_hidden_from_conversation": True})
    found = read(export)
    assert [(note.content, note.timestamp) for note in found.notes] == [("I keep bees.", utc(2024, 3, 10, 12))]
    assert found.left_out == {}


def test_open_webuis_files_are_read_or_counted():
    files = [{"name": "a.txt", "file": {"data": {"content": "Oolong"}}}, {"type": "image", "url": "data:"}]
    found = read(open_webui([{"id": "1", "role": "user", "content": "Read it", "files": files}], "1"))
    assert (found.texts, found.left_out) == (["Read it", "a.txt\n\nOolong"], {omissions.FILE: 1})


def test_telegram_keeps_every_word_of_a_styled_text():
    runs = ["Do ", {"type": "bold", "text": "not"}, " pay it"]
    said = {
        "type": "message",
        "date": "2024-03-10T15:00:00",
        "date_unixtime": str(MARCH_10),
        "from": "Kim",
        "from_id": "u1",
    }
    messages = [said | {"id": 1, "text": runs}, said | {"id": 2, "text": "", "photo": "a.jpg"}]
    chat = {"name": "Kim", "type": "personal_chat", "id": 7, "messages": messages}
    for export in (chat, {"about": "Your data", "chats": {"about": "Chats", "list": [chat]}}):
        found = read(export)
        assert (found.format, found.chats[0].external_id, found.left_out) == ("telegram", "7", {omissions.FILE: 1})
        assert [(each.speaker, each.content, each.timestamp) for each in found.drafts] == [
            ("Kim", "Do not pay it", utc(2024, 3, 10, 12))
        ]
    assert read([{"speaker": "Kim", "text": runs}]).texts == ["Do not pay it"]


KEEP = {"title": "Shed", "textContent": "Key", "createdTimestampUsec": 1}
REFUSED = [
    ("Keep", KEEP),
    ("Keep", zipped({"a.json": [{"id": 1}, {"id": 2}], "Keep/Shed.json": KEEP})),
    ("Messenger", {"title": "Kim", "messages": [{"sender_name": "Kim", "timestamp_ms": 1, "content": "Hi"}]}),
    ("DeepSeek", [{"inserted_at": "2025", "mapping": {"1": {"message": {"fragments": []}}}}]),
    ("Takeout", [{"header": "Search", "title": "Searched for tea", "time": "2024-03-10", "products": []}]),
]


@pytest.mark.parametrize(("name", "data"), REFUSED, ids=[name for name, _ in REFUSED])
def test_an_export_that_is_not_read_is_refused_by_name(name, data):
    assert name in refusal(data)


def test_among_other_files_it_is_reported_and_a_diary_is_no_chat():
    diary = "10/03/2024, 12:00 - Planted beans\n11/03/2024, 09:00 - Rain\n"
    found = read(zipped({"shed.json": KEEP, "diary.txt": diary, ".trash/old.md": "Old"}))
    assert (found.texts, found.left_out) == ([diary.strip()], {"It is a hidden file or folder.": 1})
    assert ["Keep" in each.reason for each in found.skipped if each.is_problem] == [True]
