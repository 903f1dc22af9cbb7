"""The account pages, in a real browser."""

from urllib.error import HTTPError

import pytest
from playwright.sync_api import expect

from tests.memproject.instances import link_in

pytest_plugins = ["tests.pages"]

PASSWORD = "plum-orchard-71"


@pytest.fixture(scope="module")
def owner(browser, site):
    """The cookies of the owner, who has been through the one-time link."""
    with browser.new_context(timezone_id="Europe/Lisbon") as context:
        page = context.new_page()
        page.goto(link_in(site.output))
        page.get_by_label("Username").fill("ada")
        page.get_by_label("Password:").fill(PASSWORD)
        page.get_by_label("Password confirmation").fill(PASSWORD)
        page.get_by_role("button", name="Create account").click()
        expect(page.get_by_role("heading", name="Welcome to Recollect")).to_be_visible()
        return context.cookies()


@pytest.fixture
def page(visitor, owner):
    visitor.context.add_cookies(owner)
    visitor.goto("/")
    return visitor


def log_in(page, name, password):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def account_menu(page):
    page.locator("#account summary").click()
    return page.get_by_role("navigation", name="Account")


def test_the_link_makes_an_owner_in_the_browsers_time_zone(page):
    expect(account_menu(page).get_by_role("link", name="Admin")).to_be_visible()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Lisbon")


def test_the_owners_link_works_only_once(site, owner, visitor):
    assert visitor.goto(link_in(site.output)).status == 404
    expect(visitor.get_by_role("main")).to_contain_text("has been used")


def test_a_visitor_logs_in_with_the_right_password_and_out_again(owner, visitor):
    visitor.goto("/settings")
    log_in(visitor, "ada", "a guess")
    expect(visitor.locator(".errorlist")).to_contain_text("correct username and password")
    log_in(visitor, "ada", PASSWORD)
    expect(visitor.get_by_role("heading", level=1)).to_have_text("Settings for ada")
    visitor.get_by_role("button", name="Log out").click()
    expect(visitor.get_by_role("heading")).to_have_text("Log in")
    visitor.goto("/")
    expect(visitor.get_by_role("heading")).to_have_text("Log in")


def test_an_expired_form_says_what_to_do(visitor):
    visitor.goto("/login")
    visitor.context.clear_cookies()
    log_in(visitor, "ada", PASSWORD)
    expect(visitor.get_by_role("heading")).to_have_text("That form has expired")


def test_a_key_is_shown_once_and_works_until_it_is_revoked(site, page):
    page.goto("/settings")
    page.get_by_label("Name of the new key").fill("Laptop")
    page.get_by_role("button", name="Create key").click()
    key = page.locator("#key-status code").inner_text()
    assert site.call("/api/v1/auth/me", key=key)["username"] == "ada"
    page.reload()
    expect(page.locator("#keys")).to_contain_text("Laptop")
    assert key not in page.content()
    page.get_by_role("button", name="Revoke Laptop").click()
    expect(page.locator("#keys")).not_to_contain_text("Laptop")
    with pytest.raises(HTTPError, match="401"):
        site.call("/api/v1/auth/me", key=key)


def test_a_double_click_makes_one_key_which_is_shown_and_can_be_bound_to_a_workspace(site, page):
    page.goto("/settings")
    page.evaluate("import('/static/api.js').then(api => api.call('POST', '/v1/workspaces', {name: 'blog'}))")
    page.reload()
    page.get_by_label("Name of the new key").fill("Blog agent")
    page.get_by_label("What the new key may use").select_option("blog")
    page.get_by_role("button", name="Create key").dblclick()
    key = page.locator("#key-status code").inner_text()
    assert site.call("/api/v1/auth/me", key=key)["workspaces"] == ["blog"]
    page.wait_for_load_state("networkidle")
    page.reload()
    expect(page.locator("#keys li", has_text="Blog agent")).to_contain_text([f"only blog {key[:9]}"])


def test_a_user_added_in_the_terminal_chooses_a_password_once(site, visitor):
    link = link_in(site.run("adduser", "bob").stdout)
    visitor.goto(link)
    visitor.get_by_label("New password:").fill(PASSWORD)
    visitor.get_by_label("New password confirmation").fill(PASSWORD)
    visitor.get_by_role("button", name="Save and log in").click()
    expect(visitor.get_by_role("heading", name="Welcome to Recollect")).to_be_visible()
    expect(account_menu(visitor).get_by_role("link").last).to_have_text("API")
    visitor.goto(link)
    expect(visitor.get_by_role("heading")).to_contain_text("has been used")


def test_the_api_reference_and_the_admin_load_from_this_host_alone(page):
    account_menu(page).get_by_role("link", name="API").click()
    expect(page.locator(".opblock").first).to_contain_text("/chat")  # of a long list, only the top is drawn
    page.goto("/admin")
    expect(page.get_by_role("link", name="Traces").first).to_be_visible()


def test_staff_can_make_a_gateway_key_and_the_list_marks_it(page):
    page.goto("/settings")
    page.get_by_label("Name of the new key").fill("Open WebUI")
    page.get_by_label("Gateway key").check()
    page.get_by_role("button", name="Create key").click()
    expect(page.locator("#keys li", has_text="Open WebUI").locator(".tag")).to_have_text("gateway")


def test_settings_show_a_client_where_to_connect_and_offer_others_no_gateway_key(site, chat):
    chat.page.goto("/settings")
    expect(chat.page.locator("#clients dd").first).to_have_text(f"{site.url}/v1")
    expect(chat.page.get_by_label("Gateway key")).to_have_count(0)
    expect(chat.page.get_by_role("link", name="Choose the model")).to_have_count(0)


def test_settings_fit_a_phone_and_lead_the_owner_to_the_model(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto("/settings")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    expect(page.get_by_role("link", name="Choose the model")).to_be_visible()
