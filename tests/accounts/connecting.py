"""An app that connects by OAuth, and its user's browser, both in this process."""

import hashlib
from base64 import urlsafe_b64encode
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.test import Client

from accounts.models import Connection

CALLBACK = "https://app.example.org/callback"
VERIFIER = "v" * 43
CHALLENGE = urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def browser_of(user=None):
    browser = Client(headers={"Host": "localhost"})
    if user:
        browser.force_login(user)
    return browser


def register(**metadata):
    usual = {"client_name": "Notes app", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    return browser_of().post("/oauth/register", usual | metadata, "application/json")


def returned(address):
    """What the app's callback is told."""
    assert address.startswith(f"{CALLBACK}?")
    return dict(parse_qsl(urlsplit(address).query))


def _encoded(fields):
    return urlencode({name: value for name, value in fields.items() if value is not None})


class App:
    def __init__(self, **metadata):
        self.registration = register(**metadata).json()
        self.id = self.registration["client_id"]

    def query(self, **changes):
        usual = {"response_type": "code", "client_id": self.id, "redirect_uri": CALLBACK, "state": "a b&c"}
        return _encoded(usual | {"code_challenge": CHALLENGE, "code_challenge_method": "S256"} | changes)

    def code(self, user, asking=None, **choices):
        response = browser_of(user).post(f"/oauth/authorize?{self.query(**asking or {})}", {"allow": "1", **choices})
        return returned(response["Location"])["code"]

    def post(self, path, headers=None, **fields):
        body, kind = _encoded({"client_id": self.id} | fields), "application/x-www-form-urlencoded"
        response = Client(enforce_csrf_checks=True).post(
            path, body, kind, headers={"Host": "localhost", **(headers or {})}
        )
        if path == "/oauth/token" and response.status_code == 200:
            self.token, self.refresh_token = response.json()["access_token"], response.json()["refresh_token"]
        return response

    def exchange(self, code, **changes):
        usual = {"grant_type": "authorization_code", "redirect_uri": CALLBACK, "code_verifier": VERIFIER}
        return self.post("/oauth/token", **usual | {"code": code} | changes)

    def refresh(self, **changes):
        return self.post(
            "/oauth/token", **{"grant_type": "refresh_token", "refresh_token": self.refresh_token} | changes
        )

    def connect(self, user, **choices):
        response = self.exchange(self.code(user, **choices))
        assert response.status_code == 200, response.text
        self.connection = Connection.objects.latest("pk")
        return self
