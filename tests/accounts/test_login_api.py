import pytest
from django.test import Client

PASSWORD = " correct horse "


@pytest.fixture
def browser(api_for):
    api_for("ada", password=PASSWORD, timezone="Europe/Berlin").save("Tea at four.", workspace="home")
    return Client(enforce_csrf_checks=True)


def log_in(browser, username="ada", password=PASSWORD):
    return browser.post("/api/v1/auth/login", {"username": username, "password": password}, "application/json")


def token(browser):
    return {"X-CSRFToken": browser.cookies["csrftoken"].value}


def test_logging_in_starts_a_session(browser):
    ada = {"username": "ada", "timezone": "Europe/Berlin", "is_staff": False, "workspaces": ["home"]}
    assert log_in(browser).json() == ada
    assert browser.get("/api/v1/auth/me").json() == ada


def test_a_wrong_password_and_an_unknown_user_get_the_same_answer(browser):
    wrong, unknown = log_in(browser, password="wrong"), log_in(browser, username="nobody\0\ud83d")
    assert (wrong.status_code, wrong.json()) == (401, unknown.json())
    assert browser.get("/api/v1/auth/me").status_code == 401


def test_an_inactive_user_loses_their_session_and_cannot_log_in(browser, django_user_model):
    log_in(browser)
    django_user_model.objects.update(is_active=False)
    assert browser.get("/api/v1/auth/me").status_code == log_in(browser).status_code == 401


def test_a_form_on_another_site_cannot_log_anyone_in(browser):
    assert browser.post("/api/v1/auth/login", {"username": "ada", "password": PASSWORD}).status_code == 415
    assert browser.get("/api/v1/auth/me").status_code == 401


def test_a_session_writes_only_with_the_csrf_token(browser):
    log_in(browser)
    note = ("/v1/memories", {"content": "Coffee at five."}, "application/json")
    refused = browser.post(*note)
    assert refused.status_code == 403
    assert "CSRF" in refused.json()["error"]["message"]
    assert browser.post(*note, headers=token(browser) | {"Origin": "https://other.example"}).status_code == 403
    assert browser.post(*note, headers=token(browser)).status_code == 201
    assert browser.get("/v1/memories").json()["count"] == 2


def test_a_key_writes_without_a_csrf_token(ada):
    script = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {ada.key}"})
    assert script.post("/v1/memories", {"content": "Tea."}, "application/json").status_code == 201


def test_logging_out_ends_the_session(browser):
    log_in(browser)
    assert (
        browser.post("/api/v1/auth/logout", content_type="application/json", headers=token(browser)).status_code == 204
    )
    assert browser.get("/api/v1/auth/me").status_code == 401


def test_a_program_sets_the_time_zone_of_its_user_alone(ada, bob):
    refused = [{"timezone": "Mars/Olympus"}, {"timezone": "UTC", "is_staff": True}]
    errors = [ada.send("PATCH", "/api/v1/auth/me", body).json()["error"] for body in refused]
    assert [error["param"] for error in errors] == ["timezone", "is_staff"]
    assert ada.send("PATCH", "/api/v1/auth/me", {"timezone": "Asia/Tokyo"}).json()["timezone"] == "Asia/Tokyo"
    times = [each.save("Tea.", timestamp="2025-01-01T09:00")["timestamp"] for each in (ada, bob)]
    assert times == ["2025-01-01T00:00:00Z", "2025-01-01T09:00:00Z"]
