"""The requests of the walk again, from the owner, each with one thing wrong."""

import json
import re
from dataclasses import replace

from django.db import transaction
from django.test import Client

from tests.access import routes
from tests.access.routes import Ask

_HUGE = 10**30
_DEEP = json.loads("[" * 200 + "]" * 200)
_IN_JSON = ["a\0\ud83d", "x" * 300, _HUGE, _DEEP]
_IN_A_FORM = ["²\0", "9" * 5000]
_IN_AN_ADDRESS = ["a%00%ED%A0%BD", str(_HUGE)]
_PAGE_FILTERS = ("q", "page", "version", "workspace", "tag")
_ADMIN_FILTERS = ("q=a%00", "q=%22", f"id={_HUGE}", "title=a%00", f"p={_HUGE}", "o=99.x", "unknown=1")


def _spoiled(value, bad):
    """Copies of a body, with `bad` in one place each."""
    if isinstance(value, dict):
        yield from (value | {name: worse} for name, each in value.items() for worse in (bad, *_spoiled(each, bad)))
    elif isinstance(value, list) and value:
        yield from ([worse] for worse in (bad, *_spoiled(value[0], bad)))


def _wrong(ask):
    for place in re.finditer(r"\{\w+\}|/today|/1\b|boats|guest|kb_read", ask.address):
        before, after = ask.address[: place.start()] + "/" * place[0].startswith("/"), ask.address[place.end() :]
        yield from (replace(ask, line=f"{ask.method} {before}{bad}{after}") for bad in _IN_AN_ADDRESS)
    for bad in _IN_JSON if ask.is_api else _IN_A_FORM:
        yield from (replace(ask, body=body) for body in _spoiled(ask.body, bad))
    if ask.is_api and ask.body:
        yield from (replace(ask, body=bad) for bad in (_DEEP, {"\0\ud83d": 1}))
    if ask.method == "GET" and "?" not in ask.address and not ask.address.startswith("/admin/"):
        names = ("limit", "workspace") if ask.is_api else _PAGE_FILTERS
        yield from (Ask(f"{ask.line}?{'&'.join(f'{name}={bad}' for name in names)}") for bad in _IN_AN_ADDRESS)


def _problem(client, ask, names):
    with transaction.atomic():
        try:
            response = ask.send(client, names)
        except Exception as error:
            return f"{str(ask)[:200]}: {error!r}"[:400]
        finally:
            transaction.set_rollback(True)
    is_shaped = response.status_code < 400 or not ask.is_api
    is_shaped = is_shaped or response.json()["error"].keys() == {"message", "type", "param", "code"}
    return None if is_shaped and response.status_code < 500 else f"{str(ask)[:200]}: {response.status_code}"


def test_bad_input_gets_an_error_in_the_contracts_shape_and_never_a_500(owner, belongings):
    owner.user.is_staff = owner.user.is_superuser = True
    owner.user.save()
    client, names = Client(), belongings.private
    client.force_login(owner.user)
    asks = [
        wrong for ask in (*routes.KNOWLEDGE_API, *routes.KNOWLEDGE_PAGES, *routes.ADMIN_PAGES) for wrong in _wrong(ask)
    ]
    for name, actions in routes.ADMIN_MODELS.items():
        home = f"/admin/{name.replace('_', '/')}/"
        asks += [Ask(f"GET {home}{bad}/change/") for bad in _IN_AN_ADDRESS]
        asks += [Ask(f"GET {home}?{bad}") for bad in _ADMIN_FILTERS if name == "work_thread"]
        asks += [Ask(f"POST {home}", {"action": each, "_selected_action": "a"}) for each in actions.split()[:1]]
    problems = [problem for ask in asks if (problem := _problem(client, ask, names))]
    assert not problems, "\n".join(problems)

    for listing in ("pages", "threads", "plans", "workspaces", "images", "tools", "tools/calls", "domains"):
        assert owner.get(f"/v1/{listing}", colour="red").json()["error"]["param"] == "colour"
