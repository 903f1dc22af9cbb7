"""The pages, in a real browser, against one instance started as an operator would."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError

import pytest
from playwright.sync_api import expect

from tests.browser import chromium
from tests.memproject.instances import Instance, link_in

PASSWORD = "plum-orchard-71"
_numbers = itertools.count()
expect.set_options(timeout=30_000)


class ScriptedModel(BaseHTTPRequestHandler):
    reply = None

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"index": 0, "message": {"role": "assistant", "content": self.reply}}
        self.send_response(200 if self.reply else 400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice], "usage": {"total_tokens": 120}}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        variables = {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1", "RECOLLECT_MODEL": "scripted"}
        with Instance(tmp_path_factory.mktemp("pages"), **variables) as instance:
            yield instance.start()
        model.shutdown()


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
        expect(page.get_by_role("heading")).to_have_text("Nothing is remembered yet")
        return context.cookies()


@pytest.fixture
def visitor(browser, site):
    """A page that must throw no error and ask no other host for anything."""
    problems = []

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    with browser.new_context(base_url=site.url) as context:
        context.route(lambda url: not url.startswith(f"{site.url}/"), refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        yield page
    assert not problems


@pytest.fixture
def page(visitor, owner):
    """The owner's start page, in a workspace that no other test uses."""
    visitor.context.add_cookies(owner)
    visitor.goto("/")
    visitor.get_by_label("Workspace").fill(f"desk{next(_numbers)}")
    return visitor


def send(page, text, button):
    reply = page.locator(".reply").nth(page.locator(".reply").count())
    page.get_by_label("Question or note").fill(text)
    page.get_by_role("button", name=button, exact=True).click()
    expect(reply).not_to_contain_text("Saving…" if button == "Save note" else "Looking…")
    return reply


def save(page, text):
    return send(page, text, "Save note")


def ask(page, text):
    return send(page, text, "Ask")


def log_in(page, name, password):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def test_the_link_makes_an_owner_in_the_browsers_time_zone(page):
    expect(page.get_by_role("link", name="Admin")).to_be_visible()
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


def test_a_count_is_answered_at_level_1(page):
    save(page, "The bins go out on Tuesday.")
    reply = ask(page, "How many notes do I have?")
    expect(reply).to_contain_text("1 note")
    expect(reply.locator(".badge")).to_have_text("Level 1 · SQL")


def test_a_question_is_answered_at_level_2_with_its_source_and_the_reason(page):
    save(page, "The boiler was serviced in May.")
    save(page, "The spare key is with Nadia.")
    reply = ask(page, "Who has the spare key?")
    expect(reply.locator(".badge")).to_have_text("Level 2 · Search")
    expect(reply.locator(".source").first).to_contain_text("The spare key is with Nadia.")
    reply.get_by_text("why?").click()
    expect(reply.locator(".how p")).to_be_visible()


def test_a_summary_is_written_at_level_3_with_its_sources(page, monkeypatch):
    monkeypatch.setattr(ScriptedModel, "reply", "You move on **14 March**.")
    save(page, "The move to Lisbon is on 14 March.")
    reply = ask(page, "Summarize my notes on the move.")
    expect(reply.locator(".badge")).to_have_text("Level 3 · Model")
    expect(reply.locator("strong")).to_have_text("14 March")
    expect(reply.locator(".source")).to_contain_text("The move to Lisbon")
    expect(reply).to_contain_text("120 tokens")


def test_level_3_quotes_once_and_says_so_when_the_model_fails(page):
    save(page, "The move to Lisbon is on 14 March.")
    reply = ask(page, "Summarize my notes on the move.")
    expect(reply.locator(".badge")).to_have_text("Level 3 · No model")
    assert reply.inner_text().count("The move to Lisbon") == 1


def test_markup_in_notes_and_in_the_models_answer_stays_text(page, monkeypatch):
    image = "http://127.0.0.1:1/pixel.png"
    markup = f'<script>document.title = "ran"</script> <img src="{image}"> ![pixel]({image})'
    monkeypatch.setattr(ScriptedModel, "reply", markup)
    save(page, f"The move to Lisbon is on 14 March. {markup}")
    reply = ask(page, "Summarize my notes on the move.")
    expect(reply.locator(".written")).to_contain_text(markup)
    expect(reply.locator(".source")).to_contain_text("<script>")
    expect(page.locator("#turns :is(script, img, a)")).to_have_count(0)
    expect(page).to_have_title("Recollect")


def test_undo_deletes_the_note(page):
    reply = save(page, "The bins go out on Tuesday.")
    reply.get_by_role("button", name="Undo").click()
    expect(reply).to_have_text("Deleted again.")
    expect(ask(page, "How many notes do I have?")).to_contain_text("no notes")


def test_control_enter_saves_and_enter_asks(page):
    box = page.get_by_label("Question or note")
    box.fill("The spare key is with Nadia.")
    box.press("Control+Enter")
    expect(page.locator(".reply")).to_contain_text("Saved as mem_")
    box.fill("Who has the spare key?")
    box.press("Enter")
    expect(page.locator(".source")).to_contain_text("Nadia")


def test_a_refusal_is_shown_and_keeps_what_was_typed(page):
    page.get_by_label("Workspace").fill("nobody/theirs")
    expect(save(page, "A long thought.").get_by_role("alert")).to_contain_text("workspace", ignore_case=True)
    expect(page.get_by_label("Question or note")).to_have_value("A long thought.")


def test_a_lost_connection_is_shown_and_keeps_what_was_typed(page):
    page.context.set_offline(True)
    expect(save(page, "A long thought.").get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_label("Question or note")).to_have_value("A long thought.")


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
    expect(page.locator("#keys li")).to_have_count(0)
    with pytest.raises(HTTPError, match="401"):
        site.call("/api/v1/auth/me", key=key)


def test_a_user_added_in_the_terminal_chooses_a_password_once(site, visitor):
    link = link_in(site.run("adduser", "bob").stdout)
    visitor.goto(link)
    visitor.get_by_label("New password:").fill(PASSWORD)
    visitor.get_by_label("New password confirmation").fill(PASSWORD)
    visitor.get_by_role("button", name="Save and log in").click()
    expect(visitor.get_by_role("heading")).to_have_text("Nothing is remembered yet")
    expect(visitor.get_by_role("link", name="Admin")).to_have_count(0)
    visitor.goto(link)
    expect(visitor.get_by_role("heading")).to_contain_text("has been used")


def test_nothing_overflows_on_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    save(page, "x" * 300)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.goto("/settings")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_api_reference_and_the_admin_load_from_this_host_alone(page):
    page.get_by_role("navigation").get_by_role("link", name="API").click()
    expect(page.get_by_text("/v1/route", exact=True)).to_be_visible()
    page.goto("/admin")
    expect(page.get_by_role("link", name="Traces").first).to_be_visible()
