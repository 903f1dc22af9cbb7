"""The preview of forgetting, in chat and in "My memory", in a real browser."""

from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]


def contents(chat):
    return sorted(memory["content"] for memory in chat.call("/v1/memories")["results"])


def test_in_chat_the_ticks_outlast_a_reload_and_only_the_ticked_go(chat):
    page = chat.page
    chat.save("I live in Northby.", timestamp="2024-03-05T12:00:00Z")
    chat.save("I moved to Southby.")
    chat.save("My sister lives in Eastby.")
    chat.open().ask("Forget where I live")
    old, sister = (page.get_by_role("checkbox", name=town) for town in ("Northby", "Eastby"))
    expect(page.get_by_role("heading", name="Forget 2 memories?")).to_be_visible()
    expect(page.get_by_role("list", name="What to forget")).to_contain_text("5 March 2024")
    expect(sister).not_to_be_checked()
    old.uncheck()
    expect(page.get_by_role("list", name="Other effects")).to_contain_text("“I live in Northby.” becomes current again")

    page.reload()
    expect(old).not_to_be_checked()
    expect(chat.button("Regenerate")).to_have_count(0)
    chat.button("Yes").click()
    expect(page).to_have_url("/")
    expect(chat.listed).to_have_count(0)
    assert contents(chat) == ["I live in Northby.", "My sister lives in Eastby."]


def test_my_memory_lists_all_49_and_asks_again_if_more_would_go(chat):
    page = chat.page
    chat.call("/v1/memories", [{"content": f"Kitchen quote {n}."} for n in range(48)])
    chat.save("The kitchen fitter is <b>Oskar</b>.")
    page.goto("/memory/data")
    page.get_by_label("Topic").fill("kitchen")
    chat.button("Show what would go").click()
    expect(chat.dialog.get_by_role("checkbox", checked=True)).to_have_count(49)
    chat.dialog.get_by_role("checkbox", name="quote 7.").uncheck()
    expect(chat.dialog.get_by_role("heading", name="Forget 48 memories?")).to_be_visible()

    chat.call("/api/v1/chat", {"message": "Who is the kitchen fitter?"})
    chat.button("Forget").click()
    expect(chat.dialog.get_by_role("alert")).to_contain_text("nothing was forgotten")
    expect(chat.dialog.get_by_role("list", name="What goes with it")).to_contain_text("Who is the kitchen fitter?")
    expect(chat.dialog).to_contain_text("<b>Oskar</b>")
    chat.button("Forget").click()
    expect(page.get_by_role("status")).to_contain_text("Forgot 50 memories")
    assert contents(chat) == ["Kitchen quote 7."]


def test_a_programs_preview_is_confirmed_at_its_link(chat):
    for text in ("The loan is 4,000 euros.", "I repay the loan in June."):
        chat.save(text)
    chat.page.goto(chat.call("/v1/forget", {"query": "the loan"})["url"])
    chat.page.get_by_role("checkbox", name="June").uncheck()
    chat.button("Forget").click()
    expect(chat.page.locator("body")).to_contain_text("Forgot 1 memory")
    assert contents(chat) == ["I repay the loan in June."]


def test_a_long_preview_opens_at_its_ticks_and_shows_no_markdown_once_answered(chat):
    page = chat.page
    page.set_viewport_size({"width": 400, "height": 420})
    chat.call("/v1/memories", [{"content": f"Kitchen quote *{n}*."} for n in range(12)])
    chat.open().ask("Forget what I said about the kitchen")
    expect(page.get_by_role("heading", name="Forget 12 memories?")).to_be_in_viewport()
    expect(page.get_by_role("checkbox").first).to_be_in_viewport()
    chat.button("No").click()
    expect(page.get_by_text("Nothing was forgotten.").first).to_be_in_viewport()
    expect(page.locator(".reply .prose").first).to_contain_text("1. “Kitchen quote *11*.”")
