import pytest
from django.test import Client
from django.utils import timezone

from accounts import login_throttle
from accounts.models import Counter, User

PASSWORD = "correct horse"
DOORS = ("/login", "/admin/login/", "/api/v1/auth/login")
HERE, THERE = "192.0.2.1", "192.0.2.2"


@pytest.fixture(autouse=True)
def few_attempts(db, monkeypatch):
    User.objects.create_user("ada", password=PASSWORD, is_staff=True)
    for name, most in {"A_NAME_AT_AN_ADDRESS": 3, "A_NAME": 5, "AN_ADDRESS": 7}.items():
        monkeypatch.setattr(login_throttle, f"MAX_FOR_{name}", most)


def log_in(password=PASSWORD, name="ada", address=HERE, door=DOORS[2], **headers):
    kind = {"content_type": "application/json"} if door == DOORS[2] else {}
    return Client(REMOTE_ADDR=address).post(door, {"username": name, "password": password}, headers=headers, **kind)


def test_failures_at_any_door_close_all_three_for_a_while_but_not_elsewhere(dump):
    for door, name in zip(DOORS, ("ada", " ａｄａ ", "ada"), strict=True):
        assert log_in("wrong", name, door=door).status_code in (200, 401)
    for door in DOORS * 2:
        refused = log_in(door=door)
        assert (refused.status_code, "recollect_session" in refused.cookies) == (429, False)
        assert 0 < int(refused["Retry-After"]) <= 900
    assert refused.json()["error"]["code"] == "too_many_logins"
    assert HERE not in dump()
    assert log_in(address=THERE).status_code == 200
    Counter.objects.update(ends_at=timezone.now())
    assert [log_in(door=door).status_code for door in DOORS] == [302, 302, 200]


def test_logins_that_succeed_never_add_up():
    for _ in range(2):
        assert [log_in(password).status_code for password in ("wrong", "wrong", PASSWORD)] == [401, 401, 200]
    assert {log_in(door="/login").status_code for _ in range(8)} == {302}


def test_guessing_from_many_addresses_or_at_many_names_is_stopped_too():
    assert [log_in("wrong", "nobody", f"198.51.100.{n}").status_code for n in range(6)] == [401] * 5 + [429]
    assert [log_in("wrong", f"user{n}", f"2001:db8::{n + 1}").status_code for n in range(8)] == [401] * 7 + [429]


def test_only_the_proxys_own_word_on_the_address_is_believed(settings):
    assert [log_in("wrong", x_forwarded_for=f"198.51.100.{n}").status_code for n in range(4)][-1] == 429
    Counter.objects.all().delete()
    settings.RECOLLECT_URL = "https://recollect.example.org"
    assert [log_in("wrong", x_forwarded_for=f"198.51.100.{n}, {HERE}").status_code for n in range(4)][-1] == 429
    assert log_in(x_forwarded_for=THERE).status_code == 200
