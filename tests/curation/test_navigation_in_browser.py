"""The sidebar and the search box that every page has, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]

PHONE = {"viewport": {"width": 320, "height": 568}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"}


def test_the_keyboard_reaches_each_place_and_the_open_one_is_marked(chat):
    page, keys = chat.open().page, chat.page.keyboard
    current = page.locator("#sidebar [aria-current=page]")
    expect(page.get_by_role("navigation", name="Site").get_by_role("link")).to_have_text(
        ["Chat", "Today", "Wiki", "My memory"]
    )
    expect(current).to_have_text("Chat")
    expect(page.get_by_role("link", name="Settings")).to_be_hidden()
    account = page.locator("#account summary")
    account.press("Enter")
    keys.press("Tab")
    keys.press("Escape")
    expect(account).to_be_focused()
    expect(account).to_have_css("outline-style", "solid")
    for key in ("Enter", "Tab", "Enter"):
        keys.press(key)
    expect(current).to_have_text("Settings")
    expect(current).to_be_visible()

    page.goto("/threads")
    expect(current).to_have_text("Today")
    keys.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    keys.press("Enter")
    keys.press("Tab")
    expect(page.get_by_role("main").get_by_role("link").first).to_be_focused()


def test_search_opens_a_chat_at_its_message_from_any_page_and_escape_goes_back(chat):
    chat.store("Weekend", "The fence needs creosote.", *(f"Line {n}." for n in range(20)))
    page, keys = chat.open().page, chat.page.keyboard
    box, results = page.get_by_label("Search everything"), page.locator("#quick-results")
    keys.press("Control+k")
    keys.type("xqzvwk")
    expect(results).to_have_text("Nothing matches “xqzvwk”.")
    keys.press("Escape")
    expect(results).to_be_hidden()
    expect(chat.box).to_be_focused()

    for path in ("/", "/wiki"):
        page.goto(path)
        keys.press("Control+k")
        keys.type("reoso")
        expect(results.get_by_role("region", name="Chats").locator("mark")).to_have_text("reoso")
        keys.press("ArrowDown")
        keys.press("Enter")
        expect(page.locator(".message.found")).to_contain_text("The fence needs creosote.")
        expect(page.locator(".message.found")).to_be_in_viewport()
        expect(results).to_be_hidden()

    box.fill("fence")
    box.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Results for “fence”")
    expect(page.get_by_role("main").get_by_role("link")).to_contain_text(["Weekend"])


@pytest.mark.parametrize("device", [PHONE])
def test_on_the_smallest_phone_the_menu_is_a_drawer_and_no_page_scrolls_sideways(chat):
    page, long = chat.page, "Creosote" + "x" * 150
    chat.save(long)
    wiki = "/wiki/" + chat.call("/v1/pages", {"title": long, "content": long})["id"]
    thread = chat.call("/v1/threads", {"title": long, "note": long})["id"]
    chat.call("/v1/plans", {"date": "today", "items": [long]})
    daily = f"/today /threads /threads/{thread} /wiki {wiki} {wiki}/edit {wiki}/history /memory /memory/about-me"
    for path in f"{daily} /memory/data /settings /import /workspaces /tools /dashboard /search?q={long}".split():
        assert page.goto(path).ok, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path

    today = page.get_by_role("link", name="Today", exact=True)
    expect(today).to_be_hidden()
    chat.button("Menu").tap()
    expect(page.locator("#page")).to_have_attribute("inert", "")
    page.keyboard.press("Escape")
    expect(chat.button("Menu")).to_be_focused()
    chat.button("Menu").tap()
    today.tap()
    expect(page).to_have_url(re.compile("/today$"))
    page.wait_for_load_state()
    chat.button("Open search").tap()
    page.keyboard.type("reoso")
    results = page.locator("#quick-results")
    expect(results.get_by_role("heading")).to_have_text(["Memories", "Pages", "Threads", "Plan items"])
    expect(results).to_have_css("background-color", "rgb(32, 35, 34)")
    assert results.evaluate("(panel) => panel.scrollWidth") <= 320
    results.get_by_role("link").last.tap()
    expect(page.locator("li:target")).to_be_in_viewport()
    expect(today).to_be_hidden()
