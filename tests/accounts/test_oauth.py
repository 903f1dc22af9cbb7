"""Registration, consent and tokens."""

import html
import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import unquote

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, Grant, RefreshToken

from accounts import tasks
from accounts.models import ApiKey, Connection
from accounts.oauth import registration
from tests.accounts.connecting import CALLBACK, App, browser_of, register, returned

pytestmark = pytest.mark.django_db


def ago(**period):
    return timezone.now() - timedelta(**period)


def error_of(response):
    assert response.status_code in (400, 401), response.text
    return response.json()["error"]


def test_the_metadata_offers_only_what_is_served():
    server = browser_of().get("/.well-known/oauth-authorization-server").json()
    assert {name: address for name, address in server.items() if name.endswith("_endpoint")} == {
        "authorization_endpoint": "http://localhost/oauth/authorize",
        "token_endpoint": "http://localhost/oauth/token",
        "registration_endpoint": "http://localhost/oauth/register",
        "revocation_endpoint": "http://localhost/oauth/revoke",
    }
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert server["grant_types_supported"] == ["authorization_code", "refresh_token"]
    assert "none" in server["token_endpoint_auth_methods_supported"]
    assert not server["client_id_metadata_document_supported"]
    app = App()
    for grant in ("password", "client_credentials", "urn:ietf:params:oauth:grant-type:device_code", None):
        assert error_of(app.post("/oauth/token", grant_type=grant)) == "unsupported_grant_type"


def test_a_registration_is_checked_and_cleaned():
    for uri in (
        "http://app.example.org/back",
        "javascript:alert(1)",
        "https://app.example.org@other.example.org/",
        "https://app.example.org/back#part",
        "https://аpp.example.org/",  # a Cyrillic letter
        "https://app.example.org:99999/",
        f"{CALLBACK} https://other.example.org/",
        "https://[",
        7,
    ):
        assert error_of(register(redirect_uris=[uri])) == "invalid_redirect_uri", uri
    assert error_of(register(redirect_uris=[CALLBACK] * 11)) == "invalid_redirect_uri"
    for bad in (
        {"client_name": "x" * 101},
        {"client_name": ["x"]},
        {"grant_types": ["password"]},
        {"token_endpoint_auth_method": "private_key_jwt"},
        {"logo_uri": "x" * 20_000},
    ):
        assert error_of(register(**bad)) == "invalid_client_metadata", bad
    for body in ("{", "[]", "null", "[" * 15_000, b"\xff"):
        assert error_of(browser_of().post("/oauth/register", body, "application/json")) == "invalid_client_metadata"
    assert not Application.objects.exists()

    made = register(client_name="My\u202e\0 \napp", redirect_uris=["app://back", "http://localhost:1234/back"], more=1)
    assert (made.status_code, made.json()["client_name"]) == (201, "My app")
    assert made.json()["redirect_uris"] == ["http://localhost:1234/back"]


def test_registrations_are_bounded(ada, monkeypatch):
    monkeypatch.setattr(registration, "MAX_UNUSED", 2)
    monkeypatch.setattr(registration, "MAX_AN_HOUR", 4)
    used, _oldest, *newest = App().connect(ada.user), App(), App(), App()
    refused = register()
    assert refused.status_code == 429 and int(refused["Retry-After"]) > 0
    assert set(Application.objects.values_list("client_id", flat=True)) == {app.id for app in (used, *newest)}
    elsewhere = Client(REMOTE_ADDR="192.0.2.1")
    assert elsewhere.post("/oauth/register", {"redirect_uris": [CALLBACK]}, "application/json").status_code == 201


@pytest.mark.parametrize("method", ["client_secret_post", "client_secret_basic", None])
def test_a_client_with_a_secret_must_send_it_and_nothing_is_stored_in_the_clear(ada, dump, method):
    app = App(token_endpoint_auth_method=method)
    secret, code = app.registration["client_secret"], app.code(ada.user)
    assert code.lower() not in dump()
    for wrong in (None, "wrong", Application.objects.get().client_secret):
        assert error_of(app.exchange(code, client_secret=wrong)) == "invalid_client"
    basic = {"headers": {"Authorization": "Basic " + b64encode(f"{app.id}:{secret}".encode()).decode()}}
    assert (
        app.exchange(code, **{"client_secret": secret} if method == "client_secret_post" else basic).status_code == 200
    )
    stored = dump()
    assert not any(each.lower() in stored for each in (secret, app.token, app.refresh_token))


def test_consent_needs_a_login_and_a_yes_every_time(ada):
    app = App(client_name="<b>Notes</b>").connect(ada.user)
    address, browser = f"/oauth/authorize?{app.query(approval_prompt='auto', prompt='none')}", browser_of(ada.user)
    assert unquote(browser_of().get(address)["Location"]).startswith("/login?next=/oauth/authorize?")
    page = browser.get(address)
    assert "&lt;b&gt;Notes&lt;/b&gt;" in page.text and "<b>app.example.org</b>" in page.text
    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]
    assert "form-action 'self'" in browser.get("/settings")["Content-Security-Policy"]

    strict = Client(enforce_csrf_checks=True)
    strict.force_login(ada.user)
    assert strict.post(address, {"allow": "1"}).status_code == 403
    assert "Select a valid choice" in browser.post(address, {"allow": "1", "workspace": "bob/notes"}).text
    declined = returned(browser.post(address, {"deny": "1"})["Location"])
    assert declined == {"error": "access_denied", "state": "a b&c", "iss": "http://localhost"}
    assert not Grant.objects.exists()


def test_a_bad_request_for_consent_is_explained_and_never_redirected(ada):
    app, browser = App(), browser_of(ada.user)
    for changes, error in [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "é" * 43}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example.org/mcp"}, "invalid_target"),
        ({"resource": "http://localhost/v1"}, "invalid_target"),
        ({"resource": "http://["}, "invalid_target"),
        ({"redirect_uri": "https://other.example.org/callback"}, None),
        ({"redirect_uri": "https://app.example.org:99999/callback"}, None),
        ({"client_id": "unknown"}, None),
        ({"client_id": "a\0"}, None),
    ]:
        address = f"/oauth/authorize?{app.query(**changes)}"
        for page in (browser.get(address), browser.post(address, {"allow": "1"})):
            assert page.status_code == 400, changes
            back = re.search(r'href="(https://[^"]+)"', page.text)
            assert (back and returned(html.unescape(back[1]))["error"]) == error, changes
    assert not Grant.objects.exists()


@pytest.mark.parametrize(
    ("asked", "choices", "granted"),
    [
        (None, {}, "read write"),
        ("offline_access other", {}, "read write"),
        ("read write", {"read_only": "on"}, "read"),
        ("read", {}, "read"),
    ],
)
def test_the_scope_is_what_was_asked_and_allowed_and_a_refresh_keeps_it(ada, asked, choices, granted):
    app = App()
    assert app.exchange(app.code(ada.user, {"scope": asked}, **choices)).json()["scope"] == granted
    assert app.refresh(scope="read write").json()["scope"] == granted
    assert Connection.objects.get().is_read_only == (granted == "read")


def test_a_code_works_once_for_its_own_client_verifier_and_resource(ada):
    app = App()
    code = app.code(ada.user, {"resource": "http://localhost/mcp?workspace=desk"})
    assert error_of(App().exchange(code)) == "invalid_grant"
    for changes, error in [
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"redirect_uri": f"{CALLBACK}/other"}, "invalid_request"),
        ({"resource": "https://other.example.org/mcp"}, "invalid_target"),
        ({"headers": {"Host": "127.0.0.1"}}, "invalid_grant"),
        ({"headers": {"Authorization": "Basic é"}}, "invalid_request"),
        ({"client_id": "a\0"}, "invalid_request"),
    ]:
        assert error_of(app.exchange(code, **changes)) == error, changes
    assert not Connection.objects.exists()
    assert app.exchange(code, resource="http://localhost/").status_code == 200
    assert error_of(app.exchange(code)) == "invalid_grant"

    late = app.code(ada.user)
    Grant.objects.update(expires=ago(seconds=1))
    assert error_of(app.exchange(late)) == "invalid_grant"
    homeless = app.code(ada.user, workspace="default")
    ada.user.workspaces.get().delete()
    assert error_of(app.exchange(homeless)) == "invalid_grant"


def test_refresh_tokens_rotate_and_a_late_replay_ends_the_connection(ada):
    app = App().connect(ada.user)
    first = app.refresh_token
    assert error_of(app.refresh(client_id=App().id)) == "invalid_grant"
    assert app.refresh().status_code == 200 and app.refresh_token != first
    assert error_of(app.refresh(refresh_token=first)) == "invalid_grant"
    assert app.refresh().status_code == 200
    RefreshToken.objects.exclude(revoked=None).update(revoked=ago(minutes=2))
    assert error_of(app.refresh(refresh_token=first)) == error_of(app.refresh()) == "invalid_grant"
    assert not AccessToken.objects.exists()


def test_of_simultaneous_requests_one_gets_the_tokens(transactional_db, ada):
    def together(request):
        def send(_):
            try:
                return request().status_code
            finally:
                connection.close()

        with ThreadPoolExecutor(4) as pool:
            return sorted(pool.map(send, range(4)))

    app = App()
    code = app.code(ada.user)
    assert together(lambda: app.exchange(code)) == [200, 400, 400, 400]
    shared = app.refresh_token
    assert together(lambda: app.refresh(refresh_token=shared)) == [200, 400, 400, 400]
    assert app.refresh().status_code == 200 and Connection.objects.count() == 1


def test_the_worker_clears_what_has_ended_and_keeps_what_has_not(ada):
    resting, idle, revoked = (App().connect(ada.user) for _ in range(3))
    unused = App()
    unused.code(ada.user)
    browser_of(ada.user).post(f"/settings/connections/{revoked.connection.pk}/revoke")
    for app, days in ((resting, 89), (idle, 91), (revoked, 1)):
        AccessToken.objects.filter(application__client_id=app.id).update(expires=ago(days=days))
    Grant.objects.update(expires=ago(days=1))
    Application.objects.update(created=ago(days=8))
    new = App()

    def clients(rows, field="application__client_id"):
        return set(rows.objects.values_list(field, flat=True))

    tasks.delete_expired()
    assert clients(AccessToken) == clients(RefreshToken) == {resting.id} and not clients(Grant)
    assert clients(Application, "client_id") == {resting.id, idle.id, revoked.id, new.id}
    ApiKey.objects.exclude(revoked_at=None).update(revoked_at=ago(days=91))
    tasks.delete_expired()
    assert clients(Application, "client_id") == {resting.id, new.id}
    assert resting.refresh().status_code == ada.get("/v1/memories").status_code == 200
