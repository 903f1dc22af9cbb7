"""NUL and half an emoji, which PostgreSQL refuses, are cleaned or get a 400."""

import pytest

DIRTY, CLEAN = "te\0a \ud83d", "tea \ufffd"


def test_every_text_of_a_memory_is_cleaned_when_saved_and_when_changed(ada):
    def fields(text):
        texts = dict.fromkeys(["content", "workspace", "external_id", "speaker"], text)
        return texts | {"metadata": {text: [{"deep": text}], "tags": [text]}}

    assert ada.ok("/v1/memories", fields(DIRTY)).items() >= fields(CLEAN).items()
    path = f"/v1/memories/{ada.save('Coffee.')['id']}"
    ada.send("PATCH", path, fields(DIRTY))
    assert ada.get(path).json().items() >= fields(CLEAN).items()


def test_every_text_of_a_conversation_is_cleaned_and_it_is_known_when_resent(ada):
    message = {"role": "tool", "content": DIRTY, "speaker": DIRTY, "external_id": DIRTY}
    body = {"title": DIRTY, "external_id": DIRTY, "messages": [message]}
    saved = ada.ok("/v1/conversations", body)
    assert saved["title"] == saved["external_id"] == saved["messages"][0]["content"] == CLEAN
    assert ada.ok("/v1/conversations", body)["added"] == 0


def test_the_name_of_a_key_is_cleaned(ada):
    assert ada.ok("/api/v1/auth/keys", {"name": DIRTY})["name"] == CLEAN


def test_a_whole_emoji_is_kept(ada):
    assert ada.save("Tea 🍵")["content"] == "Tea 🍵"


@pytest.mark.parametrize(
    "fields", [{"content": "\0"}, {"type": DIRTY}, {"timestamp": DIRTY}, {"role": DIRTY}, {DIRTY: 1}, {"": 1}]
)
def test_what_cannot_be_cleaned_is_a_400(ada, fields):
    assert ada.post("/v1/memories", {"content": "Tea.", **fields}).status_code == 400


@pytest.mark.parametrize("escaped", ["%00", "a%00b", "%ED%A0%BD"])
def test_an_address_may_hold_them_anywhere(ada, escaped):
    ada.save("Tea.")
    for path in ("/v1/memories", "/v1/conversations"):
        assert ada.client.get(f"{path}/{escaped}").status_code == 404
        for name in ("q", "workspace", "external_id", "type", "date_from", "limit", escaped):
            assert ada.client.get(f"{path}?{name}={escaped}").status_code in (200, 400)
