"""Tools and agents, as the chat page shows them."""

import threading

from playwright.sync_api import expect

from tests.chat.tooling import PRICING, REQUEST, launch


def test_one_message_searches_drafts_and_plans_with_live_progress(chat):
    chat.gates.append(writing := threading.Event())
    chat.model.says(*launch(chat.save(PRICING), writing))
    reply = chat.open().start(REQUEST)
    steps = reply.get_by_role("list", name="Steps")
    expect(steps.locator(".done")).to_contain_text("Search notes and wiki")
    expect(steps.locator(".running")).to_contain_text("Creative agent")
    writing.set()

    expect(chat.finished(reply)).to_contain_text("is on tomorrow's plan")
    expect(reply.get_by_role("button", name="Source 1")).to_be_visible()
    expect(steps.locator(".running")).to_have_count(0)
    assert [item["text"] for item in chat.call("/v1/plans/tomorrow")["items"]] == ["Review the launch story"]
    chat.page.reload()
    chat.page.get_by_role("listitem").filter(has_text="Page created").get_by_role("link").click()
    expect(chat.page.get_by_role("main")).to_contain_text("At dawn the Quillon tier opened")


def test_a_removal_is_confirmed_with_a_button(chat):
    chat.open().ask("Add the dentist to today's plan.")
    expect(chat.ask("Remove the dentist from today's plan")).to_contain_text("waits for you")
    chat.button("Yes").first.click()
    expect(chat.finished(chat.replies.nth(2))).to_contain_text("Removed")
    assert chat.call("/v1/plans/today")["items"] == []

    chat.page.get_by_label("Scenario").select_option("gamemaster")
    chat.ask("We ride for the city.")
    chat.page.reload()
    expect(chat.page.get_by_label("Scenario")).to_have_value("gamemaster")
    assert any("game master" in system for system in chat.model.systems)  # the worker may have asked since
