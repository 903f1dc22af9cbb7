from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]

MARKUP = '<script>alert(1)</script><img src="http://example.invalid/x.png"> =1+1'


def submit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    with page.expect_navigation():
        page.get_by_label(label, exact=True).press("Enter")


def test_a_user_plans_a_day_keeps_a_thread_and_shares_a_workspace(chat, newcomers):
    page, (_, guest_key) = chat.page, next(newcomers)
    chat.call("/v1/plans", {"date": "yesterday", "items": ["Call the vet"]})
    page.goto("/today")
    submit(page, "New item", MARKUP)
    expect(page.get_by_label("New item")).to_be_focused()
    rows = page.get_by_role("list", name="Plan").get_by_role("listitem")
    expect(rows).to_contain_text(["Call the vet from", MARKUP])
    page.get_by_role("checkbox", name="Call the vet").click()
    expect(page.get_by_text("1 of 2 done")).to_be_visible()
    rows.last.locator("summary").click()
    chat.button("↑ Up").click()
    expect(rows).to_contain_text([MARKUP, "Call the vet"])
    rows.first.locator("summary").click()
    chat.button("Move").click()
    expect(page.get_by_role("status")).to_contain_text(f"Moved “{MARKUP}” to tomorrow's plan")
    rows.first.locator("summary").click()
    chat.button("Remove").click()
    expect(rows).to_have_count(0)

    submit(page, "Title of a new thread", MARKUP)
    page.get_by_label("New note").fill(MARKUP)
    chat.button("Add note").click()
    expect(page.locator(".log .said")).to_have_text(MARKUP)
    chat.button("Focus on this").click()
    expect(page.get_by_text("in focus")).to_be_visible()
    page.goto("/today")
    expect(page.get_by_label("Current focus")).to_have_value(MARKUP)

    page.goto("/settings")
    page.get_by_role("link", name="Manage and share workspaces").click()
    submit(page, "Username to share with", "nobody")
    expect(page.get_by_role("alert")).to_contain_text("Nobody here has the username")
    submit(page, "Username to share with", chat.site.call("/api/v1/auth/me", None, guest_key)["username"])
    with page.expect_navigation():
        page.get_by_role("button", name="Share with").click()
    assert chat.site.call("/v1/threads", None, guest_key)["count"] == 1
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("status")).to_contain_text("can no longer see")
    assert chat.site.call("/v1/threads", None, guest_key)["count"] == 0
