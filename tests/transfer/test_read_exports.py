import pytest

from tests.transfer.read_samples import MARCH_10, chatgpt, claude, node, open_webui, read, refusal, utc
from transfer.readers import omissions


def test_a_chatgpt_conversation_keeps_its_ids_roles_and_times():
    found = read([chatgpt()], name="renamed.txt")
    (chat,) = found.chats
    assert (found.format, chat.external_id, chat.title) == ("chatgpt", "c1", "Garden")
    assert [(m.external_id, m.role, m.type, m.content, m.timestamp) for m in chat.messages] == [
        ("q", "user", "message", "I planted beans", utc(2024, 3, 10, 12)),
        ("a", "assistant", "message", "Water them", utc(2024, 3, 10, 12, 0, 5)),
    ]


@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: {"conversations": [one]}, lambda one: {"mine": [one]}])
def test_one_object_or_a_wrapper_may_stand_for_the_list(wrap):
    assert read(wrap(chatgpt())).items == read([chatgpt()]).items


@pytest.mark.parametrize(("current", "reply"), [("a", "Water them"), (None, "Stake them"), ("lost", "Stake them")])
def test_only_the_current_branch_is_read_or_else_the_newest(current, reply):
    conversation = chatgpt(current_node=current)
    conversation["mapping"] = node("b", "q", "assistant", "Stake them", MARCH_10 + 60) | conversation["mapping"]
    found = read([conversation])
    assert (found.texts, found.left_out) == (["I planted beans", reply], {omissions.EARLIER_VERSION: 1})


def test_nodes_without_links_are_read_in_order_of_time():
    mapping = node("b", None, "assistant", "Second", MARCH_10 + 1) | node("a", None, "user", "First", MARCH_10)
    assert read({"mapping": mapping}).texts == ["First", "Second"]


def test_a_lost_link_does_not_lose_what_came_before():
    conversation = chatgpt(current_node="z")
    conversation["mapping"] |= node("z", "gone", "user", "Thanks")
    assert read(conversation).texts == ["I planted beans", "Water them", "Thanks"]


def test_what_chatgpt_does_not_show_is_left_out():
    voice = [{"content_type": "image_asset_pointer"}, {"content_type": "audio_transcription", "text": "Spoken"}]
    cited = 'Ask \ue200entity\ue202["people","Ada",1]\ue201. \ue200cite\ue202turn0search1\ue201'
    mapping = (
        node("1", None, "system", "Be brief")
        | node("2", "1", "user", {"content_type": "user_editable_context", "parts": ["Profile"]})
        | node("3", "2", "user", "Hidden", metadata={"is_visually_hidden_from_conversation": True})
        | node("4", "3", "user", {"content_type": "multimodal_text", "parts": voice})
        | node("5", "4", "assistant", {"content_type": "thoughts", "text": "Hmm"})
        | node("6", "5", "assistant", "search(beans)", recipient="web")
        | node("7", "6", "tool", "Results")
        | node("8", "7", "assistant", cited)
    )
    found = read({"mapping": mapping, "current_node": "8"})
    assert (found.texts, found.warnings) == (["Spoken", "Ask Ada."], [])
    assert found.left_out == {omissions.HIDDEN: 3, omissions.FILE: 1, omissions.THINKING: 1, omissions.TOOL: 2}


def test_a_message_without_a_time_takes_the_previous_ones_or_the_conversations():
    mapping = node("1", None, "user", "a") | node("2", "1", "assistant", "b", MARCH_10 + 60)
    mapping |= node("3", "2", "user", "c", 1e300)
    found = read({"mapping": mapping, "create_time": MARCH_10})
    assert [draft.timestamp.minute for draft in found.drafts] == [0, 1, 1]
    assert "time that cannot be read" in found.warnings[0]


def test_bad_and_private_conversations_are_reported_and_the_rest_is_read():
    empty = {"title": "Secret", "create_time": MARCH_10}
    found = read(["stray", chatgpt(is_do_not_remember=True), chatgpt(mapping="oops"), empty, chatgpt("good")], "c.json")
    assert [chat.external_id for chat in found.chats] == ["good"]
    assert [(each.where, each.is_problem) for each in found.skipped] == [
        ("c.json, item 1", True),
        ("c.json, item 2", False),
        ("c.json, item 3", True),
        ("c.json, item 4", False),
    ]
    assert not any(word in repr(found.skipped) for word in ("Secret", "Garden", "beans", "stray"))


def test_nul_and_half_an_emoji_are_cleaned_and_long_names_fit():
    one, two = read([chatgpt("k" * 300 + end, "a\0b \ud83d", title="t\0" * 600) for end in "12"]).chats
    assert (one.messages[0].content, one.title) == ("ab \ufffd", "t" * 500)
    assert len(one.external_id) == 255 and one.external_id != two.external_id


def test_claudes_thinking_and_abandoned_branches_are_left_out():
    def message(key, parent, sender, minute, **said):
        time = f"2024-03-10T12:0{minute}:00Z"
        return {"uuid": key, "parent_message_uuid": parent, "sender": sender, "created_at": time, **said}

    thinking = {"type": "thinking", "thinking": "Hmm"}
    found = read(
        claude(
            message("1", "00000000-0000-4000-8000-000000000000", "human", 0, text="Flat", content=[]),
            message("2", "1", "assistant", 1, text="Abandoned"),
            message("3", "1", "assistant", 2, text="Hmm Hello", content=[thinking, {"type": "text", "text": "Hello"}]),
            message("4", "3", "assistant", 3, text="Hmm", content=[thinking]),
        )
    )
    assert found.format == "claude"
    assert [(draft.role, draft.content) for draft in found.drafts] == [("user", "Flat"), ("assistant", "Hello")]
    assert found.left_out == {omissions.THINKING: 2, omissions.EARLIER_VERSION: 1}


def test_a_role_may_be_spelled_loosely_and_an_unknown_one_is_reported():
    found = read(claude({"sender": " Human. ", "text": "Kept"}, {"sender": "narrator", "text": "Not kept"}))
    assert found.texts == ["Kept"]
    assert "neither the user nor the assistant" in found.warnings[0]


def test_a_claude_manifest_says_to_download_the_zips():
    manifest = {"data_files": [{"export_url": "https://example.com/1", "filename": "conversations-000.zip"}]}
    assert "Download the zips" in refusal(manifest)


def test_open_webui_is_named_as_in_live_chat_and_loses_its_reasoning():
    reasoned = '<details type="reasoning" done="true">\n<summary>Thought</summary>Hmm</details>\nGreen'
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Hmm"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Sencha"}]},
    ]
    messages = [
        {"id": "1", "parentId": "3", "role": "user", "content": "Which tea?"},  # a cycle
        {"id": "2", "parentId": "1", "role": "assistant", "content": reasoned, "timestamp": MARCH_10 + 60},
        {"id": "3", "parentId": "2", "role": "assistant", "content": "", "output": output},
    ]
    found = read([{"id": "abc", "chat": open_webui(messages, "3")}])
    assert (found.format, found.chats[0].external_id, found.chats[0].title) == ("open-webui", "chat:abc", "Tea")
    assert found.texts == ["Which tea?", "Green", "Sencha"]
    assert found.left_out == {omissions.THINKING: 2}
    assert found.drafts[0].timestamp == utc(2024, 3, 10, 12)
    assert read(open_webui(messages, "3", id="abc")).items == found.items


def test_mem0_memories_become_notes_unless_deleted():
    memory = {"id": "m1", "memory": "Likes tea", "created_at": "2024-03-10T05:00:00-07:00", "user_id": "ada"}
    found = read({"results": [memory | {"metadata": {"a": 1}, "categories": ["food"]}]})
    (note,) = found.notes
    assert (found.format, note.external_id, note.timestamp) == ("mem0", "m1", utc(2024, 3, 10, 12))
    assert note.metadata == {"user_id": "ada", "tags": ["food"], "a": 1}

    found = read({"memories": [{"content": "Kept", "state": "active"}, {"content": "Gone", "state": "deleted"}]})
    assert (found.format, found.texts, found.skipped[0].is_problem) == ("mem0", ["Kept"], False)
