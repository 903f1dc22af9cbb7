"""Takes a client's set-up from Settings, as a user would."""

from playwright.sync_api import expect


def create_key(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/settings")
    page.get_by_label("Name of the new key").fill("An app")
    page.get_by_role("button", name="Create key").click()
    return page.locator("#key-status code").inner_text()


def copy_setup(page, client, number=0):
    summary = page.get_by_text(client, exact=True)
    summary.click()
    button = page.locator("#clients details", has=summary).get_by_role("button").nth(number)
    button.click()
    expect(button).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")
