"""A form that is sent twice acts once, whatever the browser does about it."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from accounts.models import ApiKey, User
from kos.work import threads
from tests.kos.work.working import revoke, share, start


def logged_in(api):
    browser = Client(enforce_csrf_checks=True, headers={"Accept": "text/html"})
    browser.force_login(api.user)
    return browser


def form_on(browser, path, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(path).text)[1]
    return {"csrfmiddlewaretoken": token, "_draft": "0123456789abcdef", **fields}


def new_thread(api, **fields):
    return f"/threads/{start(api, 'Shed', **fields)['id']}"


def is_saved(response):
    return "saved-0123456789abcdef" in response.cookies


def test_one_rendered_form_acts_once_and_a_fresh_one_acts_again(ada):
    browser, path = logged_in(ada), new_thread(ada)
    form = form_on(browser, path, do="note", text="Bought planks")
    first, second = browser.post(path, form), browser.post(path, form)
    assert (first.status_code, first["Location"]) == (second.status_code, second["Location"]) == (302, path)
    assert is_saved(first) and is_saved(second)
    assert browser.get(path).text.count("Bought planks") == 1
    browser.post(path, form | {"text": "Bought nails"})
    browser.post(path, form_on(browser, path, do="note", text="Bought planks"))
    assert re.findall(r"Bought (\w+)", browser.get(path).text) == ["planks", "nails", "planks"]


@pytest.mark.django_db(transaction=True)
def test_submissions_at_the_same_moment_all_get_the_first_ones_result(ada, monkeypatch):
    browser, start_thread = logged_in(ada), threads.start_thread
    form = form_on(browser, "/threads", title="Shed")
    started = []

    def slowly(**fields):
        started.append(fields["title"])
        time.sleep(0.3)
        return start_thread(**fields)

    def send(_):
        tab = Client(enforce_csrf_checks=True)
        tab.cookies.update(browser.cookies)
        try:
            return tab.post("/threads", form)["Location"]
        finally:
            connection.close()

    monkeypatch.setattr(threads, "start_thread", slowly)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(send, range(4)))) == 1
    assert started == ["Shed"]


def test_saving_a_page_twice_is_no_conflict(ada):
    page, browser = ada.ok("/v1/pages", {"title": "Tea", "content": "Green."}), logged_in(ada)
    path = f"/wiki/{page['id']}/edit"
    form = form_on(browser, path, title="Tea", content="Black.", version=page["version"], workspace="default")
    assert [browser.post(path, form).status_code for _ in range(2)] == [302, 302]


def test_a_key_is_created_once_and_only_that_login_is_shown_it_again(ada, bob, dump):
    def create(browser):
        token = form_on(browser, "/settings")["csrfmiddlewaretoken"]
        headers = {"X-CSRFToken": token, "Idempotency-Key": "one"}
        return browser.post("/api/v1/auth/keys", {"name": "laptop"}, "application/json", headers=headers).json()["key"]

    browser = logged_in(ada)
    key = create(browser)
    assert create(browser) == key and ApiKey.objects.filter(name="laptop").count() == 1
    assert key.lower() not in dump() and key.encode().hex() not in dump()
    assert create(logged_in(bob)) != key


def test_a_repeated_login_gets_the_same_session_but_another_browser_does_not(db):
    User.objects.create_user("eve", password="correct horse")
    browser, twin, stranger = (Client(enforce_csrf_checks=True) for _ in range(3))
    form = form_on(browser, "/login", username="eve", password="correct horse")
    twin.cookies.load({"csrftoken": browser.cookies["csrftoken"].value})
    sessions = [each.post("/login", form).cookies["recollect_session"] for each in (browser, twin)]
    assert sessions[0].value == sessions[1].value and sessions[1]["httponly"]
    assert stranger.post("/login", form).status_code == 403


def test_a_refused_form_is_not_called_saved_and_can_be_sent_again(ada, bob):
    path, browser = new_thread(ada, workspace="team"), logged_in(bob)
    share(ada, "team", bob, "write")
    form = form_on(browser, path, do="note", text="Bought planks")
    revoke(ada, "team", bob)
    refused = browser.post(path, form)
    assert refused.status_code == 404 and not is_saved(refused)
    share(ada, "team", bob, "write")
    assert is_saved(browser.post(path, form))
    assert not is_saved(browser.post("/workspaces", form_on(browser, "/workspaces", do="create", name="a/b")))


def test_after_an_ended_login_the_user_returns_to_the_page_with_the_form(ada):
    browser = logged_in(ada)
    form = form_on(browser, "/today", title="Shed")
    browser.session.delete()
    response = browser.post("/threads", form, headers={"Referer": "http://testserver/today"})
    assert response["Location"] == "/login?next=/today" and not is_saved(response)
