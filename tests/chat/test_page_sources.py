"""The chat page: sources, forgetting, suggestions and the sample."""

import re

from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]


def test_a_source_opens_in_its_context_can_be_pinned_and_leads_to_its_conversation(chat):
    stored = chat.store("Keys", "Good morning.", "Morning! What is new?", "The spare key is with Nadia.", "Noted.")
    reply = chat.open().ask("Who has the spare key?")
    expect(reply.locator(".badge")).to_have_text("Level 2 · Search")
    reply.locator(".cost").click()
    expect(reply.locator(".why")).to_contain_text("Route: recall")
    chat.button("Source 1").click()
    expect(chat.dialog.locator("mark")).to_have_text("The spare key is with Nadia.")
    expect(chat.dialog).to_contain_text("Morning! What is new?")
    chat.button("Yes").click()
    expect(chat.button("Yes")).to_have_attribute("aria-pressed", "true")
    chat.button("Pin").click()
    expect(chat.button("Unpin")).to_be_visible()
    assert chat.call(f"/v1/memories/{stored['messages'][2]['id']}")["anchor"]
    chat.dialog.get_by_role("link", name="Open the conversation").click()
    expect(chat.page.locator(".found")).to_have_text("The spare key is with Nadia.")
    chat.page.go_back()
    expect(chat.said).to_have_text(["Who has the spare key?"])


def test_citations_become_chips_and_invented_ones_are_dropped(chat):
    note = chat.save("The move to Lisbon is on 14 March.")
    chat.model.says(f"You move in March [{note}] by boat [mem_zzzz]. Try `[mem_zzzz]`.")
    reply = chat.open().ask("Summarize my notes on the move.")
    expect(reply.locator(".prose")).to_have_text("You move in March1 by boat. Try [mem_zzzz].")
    chat.button("Source 1").click()
    expect(chat.dialog).to_contain_text("The move to Lisbon")
    chat.page.keyboard.press("Escape")
    expect(chat.button("Source 1")).to_be_focused()


def test_forget_this_asks_first_and_takes_the_reply_that_quoted_it(chat):
    chat.save("The locker word is *plumtree*.")
    expect(chat.open().ask("What is my locker word?")).to_contain_text("*plumtree*")
    chat.button("Source 1").click()
    chat.button("Forget this").click()
    expect(chat.dialog).to_contain_text("Replies, quotes and summaries that go too")
    chat.button("Cancel").click()
    assert chat.call("/v1/memories?q=plumtree")["count"] == 1
    chat.button("Forget this").click()
    chat.button("Forget").click()
    expect(chat.page.locator("body")).not_to_contain_text("plumtree")
    assert chat.call("/v1/memories?q=plumtree")["count"] == 0


def test_a_request_to_forget_is_confirmed_with_a_quick_reply(chat):
    chat.save("The locker word is plumtree.")
    reply = chat.open().ask("Forget what I said about the locker word.")
    expect(reply).to_contain_text("plumtree")
    reply.locator(".choices button").first.click()
    expect(chat.page.locator("body")).not_to_contain_text("plumtree")
    assert chat.call("/v1/memories?q=plumtree")["count"] == 0


def test_a_procedure_that_fits_is_suggested_under_the_reply(chat):
    chat.save("Before a trip: water the tomatoes and turn the boiler down.", type="procedure")
    chat.open().ask("I am leaving on a trip.")
    chat.page.get_by_label("Suggestions").get_by_role("button").click()
    expect(chat.dialog).to_contain_text("water the tomatoes")


def test_a_newcomer_tries_the_sample_and_removes_it(chat):
    chat.open().page.get_by_role("button", name="Try sample data").click()
    expect(chat.listed).to_have_count(2)
    chat.button("Who has the spare key?").click()
    expect(chat.finished(chat.replies)).to_contain_text("Nadia")
    chat.page.get_by_role("link", name="New chat").click()
    chat.button("Remove the sample").click()
    expect(chat.listed.filter(has_text="Sample")).to_have_count(0)
    assert chat.call("/v1/memories")["count"] == 0


def test_a_file_added_to_the_chat_is_remembered_and_can_be_asked_about(chat):
    lease = {"name": "lease.md", "mimeType": "text/markdown", "buffer": b"# Lease\n\nThe deposit is 900 euros."}
    chat.open("/?private").page.locator("#files").set_input_files(lease)
    expect(chat.page.get_by_role("alert")).to_contain_text("private chat")
    chat.open().page.locator("#files").set_input_files(lease)
    expect(chat.box).to_have_value(re.compile(r"^mem_\w+ $"))
    expect(chat.page.locator("#file-status")).to_have_text("lease.md: Added 1 note.")
    chat.ask(f"{chat.box.input_value()}is the deposit fair?")
    assert "900 euros" in chat.model.systems[-1]


def test_a_quote_is_written_by_the_model_on_request_and_only_a_pin_is_called_pinned(chat):
    chat.save("The spare key is with Nadia.")
    chat.save("I'm allergic to peanuts.")
    chat.save("Keep Fridays free.", anchor=True)
    chat.open().ask("Who has the spare key?")
    chat.model.says("Nadia has it.")
    chat.button("Write an answer").click()
    expect(chat.replies.locator(".prose")).to_have_text("Nadia has it.")
    expect(chat.replies.locator(".versions")).to_contain_text("2")
    expect(chat.button("Write an answer")).to_have_count(0)
    chat.replies.locator(".cost").click()
    expect(chat.page.get_by_role("list", name="Pinned by you").locator(".excerpt")).to_have_text(["Keep Fridays free."])
    expect(chat.page.get_by_role("list", name="From your profile")).to_contain_text("peanuts")
