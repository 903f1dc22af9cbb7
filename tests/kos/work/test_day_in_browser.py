from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]

# Headless Chromium shows no notifications, so this stands for the browser's own, across tabs.
NOTIFICATIONS = """
window.Notification = class {
  static get permission() { return localStorage.permission ?? "default"; }
  static async requestPermission() { return (localStorage.permission = "granted"); }
  constructor(title) { localStorage.titles = `${localStorage.titles ?? ""}${title};`; }
  close() {}
};
"""


def add(chat, text, minutes):
    at = datetime.now(UTC) + timedelta(minutes=minutes)
    return chat.call(f"/v1/plans/{at.date()}/items", {"text": text, "time": f"{at:%H:%M}"})


def test_a_due_item_shows_on_any_page_and_notifies_once(chat):
    page = chat.page
    page.context.add_init_script(NOTIFICATIONS)
    page.clock.install()
    page.goto("/today")
    page.get_by_label("New item").fill("Feed the cat")
    page.get_by_label("Due at").fill("00:00")
    chat.button("Add").click()
    due = page.get_by_role("complementary", name="Due now")
    expect(due).to_contain_text("Due 00:00Feed the cat")
    assert page.evaluate("Notification.permission") == "default"
    chat.button("Done: Feed the cat").click()
    expect(page.get_by_text("1 of 1 done")).to_be_visible()
    chat.button("Turn on notifications").click()
    expect(page.get_by_text("Notifications are on")).to_be_visible()
    chat.button("Make a calendar address").click()
    address = page.locator("#feed code").inner_text()

    chat.open()
    add(chat, "Not yet", 90)
    add(chat, "Call <b>mum</b>", -5)
    page.clock.fast_forward("10:00")  # as a laptop that wakes
    expect(due.get_by_role("listitem")).to_contain_text(["Call <b>mum</b>"])
    assert "SUMMARY:Not yet" in page.request.get(address).text()
    other = page.context.new_page()
    other.goto("/settings")
    other.get_by_role("button", name="Revoke it").click()
    expect(other.get_by_role("button", name="Make a calendar address")).to_be_visible()
    assert page.request.get(address).status == 404
    other.get_by_role("button", name="Dismiss: Call").click()
    expect(due.get_by_role("listitem")).to_have_count(0)
    assert page.evaluate("localStorage.titles") == "Call <b>mum</b>;"
    assert chat.call("/v1/reminders")["due"] == [] and "rcal_" not in chat.site.output


def test_a_message_is_saved_edited_and_run_by_its_name(chat):
    page = chat.open().page
    chat.ask("Add water the plants to tomorrow's plan and show tomorrow's plan")
    chat.button("Keep as a request").click()
    chat.dialog.get_by_label("Name").fill("two words")
    chat.button("Save").click()
    expect(chat.dialog.get_by_role("alert")).to_contain_text("one word")
    chat.dialog.get_by_label("Name").fill("evening")
    chat.button("Save").click()
    expect(page.locator("#toast")).to_contain_text("/evening")

    chat.box.fill("/")
    page.get_by_role("link", name="Edit saved requests").click()
    page.locator("main summary").click()
    steps = "Add lock up to tomorrow's plan and show tomorrow's plan"
    page.locator("main details textarea").fill(steps)
    chat.button("Save").click()
    expect(page.get_by_text("Saved /evening")).to_be_visible()

    chat.open().box.fill("/ev")
    expect(page.get_by_role("listbox", name="Saved requests")).to_contain_text(f"/evening{steps}")
    chat.box.press("Enter")
    expect(chat.box).to_have_value("/evening ")
    chat.box.press("Enter")
    expect(chat.replies.last).to_contain_text("water the plants")
    expect(chat.said).to_have_text([steps])
    chat.ask("Save as /plan: show my plan")
    expect(chat.replies.last.get_by_role("link", name="change it")).to_have_attribute("href", "/requests")
