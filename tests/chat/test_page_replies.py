"""The chat page: sending, and how a reply is shown."""

import re

from playwright.sync_api import expect

from tests.scripted_model import TOKENS, streamed

pytest_plugins = ["tests.pages"]

POEM = "Write a short poem about rain."
MARKDOWN = """Use **this**, see [the docs](https://example.org/docs):

```python
def double(x):  # [mem_zzz]
    return 2 * x
```

| a | b |
|---|--:|
| 1 | 2 |
"""


def test_a_reply_streams_and_is_still_there_after_a_reload(chat):
    gate = chat.hold("Rain on the roof, ", "then quiet.")
    reply = chat.open().start(POEM)
    expect(reply.locator(".prose")).to_have_text("Rain on the roof,")
    expect(reply.locator(".progress")).to_have_text("Writing")
    expect(chat.listed).to_have_count(1)
    gate.set()
    expect(chat.page.locator("#announcer")).to_have_text("Rain on the roof, then quiet.")
    chat.page.reload()
    expect(chat.said).to_have_text([POEM])
    expect(reply.locator(".prose")).to_have_text("Rain on the roof, then quiet.")
    expect(reply.locator(".cost")).to_have_text(re.compile(rf"Level 3 · Model[\d.]+ m?s · {TOKENS} tokens"))


def test_markdown_is_drawn_and_code_is_highlighted_and_copied(chat):
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    chat.model.says(MARKDOWN)
    reply = chat.open().ask("Write a Python function that doubles a number.")
    expect(reply.locator("strong")).to_have_text("this")
    expect(reply.get_by_role("link", name="the docs")).to_have_attribute("rel", "noopener noreferrer")
    expect(reply.get_by_role("cell", name="2")).to_have_css("text-align", "right")
    expect(reply.locator(".hljs-keyword")).to_have_text(["def", "return"])
    chat.button("Copy code").click()
    assert chat.page.evaluate("navigator.clipboard.readText()") == "def double(x):  # [mem_zzz]\n    return 2 * x"


def test_case_24_markup_stays_text_and_nothing_remote_is_loaded(chat):
    image = "http://127.0.0.1:1/pixel.png"
    markup = f'<script>document.title = "ran"</script> <img src="{image}"> ![pixel]({image}) [x](javascript:go()) =1+1'
    chat.save(f"The spare key is with Nadia. {markup}")
    chat.store(markup, markup, markup)
    chat.model.says(markup)
    active = chat.page.locator(":is(#transcript, #chats li, #top, dialog) :is(script, img, [href^=javascript])")

    chat.open().listed.click()
    expect(chat.page.locator("#title")).to_have_text(markup)
    expect(chat.said).to_have_text([markup])
    expect(chat.ask(POEM).locator(".prose")).to_have_text(markup)
    reply = chat.ask("Who has the spare key?")
    reply.locator(".show-sources").click()
    reply.locator(".source-card", has_text="Nadia").click()
    expect(chat.dialog).to_contain_text(markup)
    expect(active).to_have_count(0)
    expect(chat.page).to_have_title(f"{markup} · Recollect")


def test_reasoning_is_folded_away_from_the_answer(chat):
    chat.model.says(streamed({"reasoning_content": "Rain rhymes with train."}, "A poem."))
    reply = chat.open().ask(POEM)
    expect(reply.locator(".prose")).to_have_text("A poem.")
    reply.get_by_text("Reasoning").click()
    expect(reply.get_by_text("Rain rhymes with train.")).to_be_visible()


def test_regenerate_and_edit_make_versions_with_arrows_between_them(chat):
    chat.model.says("First.", "Second.", "Third.", "Fourth.", "Fifth.")
    texts, counts = chat.replies.locator(".prose"), chat.page.locator(".versions")
    chat.open().ask(POEM)
    chat.button("Regenerate").dblclick()
    expect(counts).to_have_text(["2/2"])
    expect(texts).to_have_text(["Second."])
    chat.ask("Write one about snow.")
    chat.button("Edit").first.click()
    chat.page.get_by_label("Edit the message").fill("Write a short poem about fog.")
    chat.button("Save and send").click()
    expect(texts).to_have_text(["Fourth."])
    expect(counts).to_have_text(["2/2"])

    chat.button("Previous version").click()
    expect(texts).to_have_text(["Second.", "Third."])
    expect(counts).to_have_text(["1/2", "2/2"])
    expect(chat.button("Next version").first).to_be_focused()
    chat.button("Previous version").last.click()
    expect(texts).to_have_text(["First."])
    chat.page.reload()
    chat.finished(chat.replies)
    chat.ask("Write one about hail.")
    assert [each["content"] for each in chat.transcript()["messages"]][1::2] == ["First.", "Fifth."]


def test_a_reply_stopped_before_its_first_word_can_be_regenerated_after_a_reload(chat):
    chat.hold("")
    expect(chat.open().start(POEM).locator(".progress")).to_have_text("Writing")
    chat.button("Stop").click()
    chat.finished(chat.replies)
    chat.page.reload()
    expect(chat.replies).to_contain_text("Stopped.")
    chat.model.says("Rain.")
    chat.button("Regenerate").click()
    expect(chat.replies.locator(".prose")).to_have_text(["Rain."])


def test_the_page_says_who_can_read_a_chat(chat, newcomers):
    guest = chat.site.call("/api/v1/auth/me", None, next(newcomers)[1])["username"]
    chat.save("The launch is in May.", workspace="team")
    chat.call("/v1/workspaces/team/shares", {"user": guest})
    note = chat.open().page.locator("#audience")
    expect(note).to_be_hidden()
    chat.page.locator("#workspace").select_option("team")
    expect(note).to_contain_text(f"{guest} can read this chat")
    chat.ask(POEM)
    chat.page.reload()
    expect(note).to_contain_text(f"{guest} can read this chat")


def test_thumbs_and_the_rating_are_kept(chat):
    chat.open().ask(POEM)
    chat.button("Rate this conversation").click()
    for name in ("Helpful", "Yes", "4 of 5"):
        chat.button(name).click()
        expect(chat.button(name)).to_have_attribute("aria-pressed", "true")
    chat.page.reload()
    expect(chat.page.locator("[aria-pressed=true]")).to_have_count(3)
    chat.button("Helpful").click()
    expect(chat.button("Helpful")).to_have_attribute("aria-pressed", "false")
    stored = chat.transcript()
    assert (stored["rating"], stored["goal_met"], stored["messages"][1]["helpful"]) == (4, True, None)


def test_the_view_follows_the_stream_until_the_user_scrolls_up(chat):
    gate = chat.hold("A line.\n\n" * 60 + "Middle.", "\n\nMore." * 30, "\n\nThe end.")
    reply = chat.open().start(POEM)
    expect(reply.get_by_text("Middle.")).to_be_in_viewport()
    chat.page.mouse.move(700, 300)
    chat.page.mouse.wheel(0, -5000)
    expect(chat.said).to_be_in_viewport()
    gate.set()
    chat.finished(reply)
    expect(chat.said).to_be_in_viewport()
    chat.button("Go to the latest message").click()
    expect(reply.get_by_text("The end.")).to_be_in_viewport()


def test_a_private_chat_reads_memory_keeps_its_thread_and_stores_nothing(chat):
    chat.save("The spare key is with Nadia.")
    chat.save("To write a poem about rain, start from a sound.", type="procedure")
    requests = []
    chat.open().page.on("request", lambda request: requests.append(request.method))
    chat.button("Private").click()
    expect(chat.ask("Who has the spare key?")).to_contain_text("Nadia")
    chat.ask(POEM)
    chat.ask("Write another about snow.")
    assert POEM in [message["content"] for message in chat.model.requests[-1]["messages"]]
    expect(chat.button("Helpful")).to_have_count(0)
    chat.box.fill("An unsent secret")
    assert chat.page.evaluate("sessionStorage.length") == 0
    assert set(requests) <= {"GET"}
    assert (chat.call("/api/v1/chats")["count"], chat.call("/v1/memories")["count"]) == (0, 2)
    chat.page.reload()
    expect(chat.page.get_by_role("heading", name="Private chat", level=2)).to_be_visible()


def test_it_works_by_keyboard_alone(chat):
    chat.hold("Rain on the roof, ", "then quiet.")
    keyboard = chat.open().page.keyboard
    keyboard.type("Write a poem")
    keyboard.press("Shift+Enter")
    keyboard.type("about rain.")
    chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(chat.box).to_have_value("Write a poem\nabout rain.")
    keyboard.press("Enter")
    expect(chat.replies).to_contain_text("Rain on the roof,")
    keyboard.press("Escape")
    expect(chat.replies).to_contain_text("Stopped.")
    assert chat.transcript()["messages"][1]["content"].strip() == "Rain on the roof,"
    expect(chat.box).to_be_focused()
    chat.button("Edit").press("Enter")
    expect(chat.page.get_by_label("Edit the message")).to_be_focused()
    keyboard.press("Escape")
    expect(chat.button("Edit")).to_be_focused()
    keyboard.press("Control+k")
    expect(chat.page.get_by_label("Search everything")).to_be_focused()
    keyboard.press("Control+Shift+O")
    expect(chat.replies).to_have_count(0)
    expect(chat.box).to_be_focused()
