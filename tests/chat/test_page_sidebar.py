"""The chat page: the list of conversations, workspaces, long imports and small screens."""

import pytest
from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]

PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"}


def test_conversations_are_grouped_by_date_renamed_and_deleted(chat):
    chat.store("Fence", "The fence needs creosote.", timestamp="2024-03-10T12:00:00Z")
    chat.store("Tea", "Oolong is good.")
    chat.open()
    expect(chat.page.locator("#chats h2")).to_have_text(["Today", "March 2024"])
    chat.listed.filter(has_text="Fence").click()
    expect(chat.said).to_have_text(["The fence needs creosote."])
    chat.button("Rename Fence").click()
    chat.page.keyboard.type("Garden")
    chat.page.keyboard.press("Enter")
    expect(chat.page.locator("#title")).to_have_text("Garden")
    assert chat.transcript()["title"] == "Garden"
    address = chat.page.url
    chat.button("Delete Garden").press("Enter")
    chat.button("Delete").click()
    expect(chat.page.locator("#welcome")).to_be_visible()
    assert [each["title"] for each in chat.call("/api/v1/chats")["results"]] == ["Tea"]
    chat.open(address)
    expect(chat.page.locator("#toast")).to_contain_text("not there")


def test_a_long_list_is_shown_a_page_at_a_time(chat):
    for number in range(51):
        chat.store(f"Talk {number}", "Hello.")
    expect(chat.open().listed).to_have_count(50)
    chat.button("Show more").click()
    expect(chat.listed).to_have_count(51)


def test_a_workspace_narrows_the_list_and_the_search_and_holds_the_new_chat(chat):
    chat.store("Keys", "The spare key is with Nadia.")
    chat.open().page.get_by_role("combobox", name="Workspace").select_option(label="New workspace…")
    chat.dialog.get_by_label("Name").fill("work")
    chat.button("Create").click()
    expect(chat.listed).to_have_count(0)
    expect(chat.ask("Who has the spare key?")).not_to_contain_text("Nadia")
    assert chat.transcript()["workspace"] == "work"
    chat.page.get_by_role("combobox", name="Workspace").select_option(label="All workspaces")
    expect(chat.listed).to_have_count(2)
    expect(chat.ask("Who has the spare key?")).to_contain_text("Nadia")


def test_a_long_import_shows_its_speakers_a_stretch_at_a_time(chat):
    messages = [{"role": "user", "speaker": ("Ana", "Ben")[n % 2], "content": f"Line {n}."} for n in range(150)]
    stored = chat.call("/v1/conversations", {"title": "Long", "messages": messages})
    shown, line = chat.page.locator(".message"), lambda n: chat.page.get_by_text(f"Line {n}.", exact=True)
    chat.open(f"/c/{stored['id']}")
    expect(line(149)).to_be_in_viewport()
    expect(shown).to_have_count(60)
    expect(shown.last.locator(".speaker")).to_have_text("Ben")
    chat.button("Show earlier messages").click()
    expect(shown).to_have_count(120)
    expect(line(90)).to_be_in_viewport()
    chat.open(f"/c/{stored['id']}#{stored['messages'][5]['id']}")
    expect(line(5)).to_be_in_viewport()
    chat.button("Show later messages").click()
    expect(line(35)).to_be_attached()


@pytest.mark.parametrize("device", [PHONE])
def test_on_a_dark_phone_the_sidebar_is_a_drawer_and_nothing_overflows(chat):
    chat.store("Tea " * 40, "x" * 300)
    chat.model.says(f"```\n{'wide ' * 80}\n```\n\n|{' column |' * 12}\n|{'-|' * 12}\n\n{'y' * 300}")
    expect(chat.open().listed).to_be_hidden()
    chat.button("Menu").tap()
    chat.listed.tap()
    expect(chat.listed).to_be_hidden()
    chat.box.press("Enter")
    expect(chat.box).to_have_value("\n")
    chat.ask("Write a table of planets.")
    widest = "Math.max(...['#scroller', '#top', 'html'].map((part) => document.querySelector(part).scrollWidth))"
    assert chat.page.evaluate(widest) <= 320
    expect(chat.button("Send")).to_be_in_viewport()
    expect(chat.page.locator("body")).to_have_css("background-color", "rgb(22, 24, 23)")
