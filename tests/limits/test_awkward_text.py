"""Text of the longest kind that is allowed, made to send a pattern or a parser the long way round."""

import pytest

from tests.chat.serving import PASSWORD
from tests.limits.capping import capped
from tests.limits.test_requests import PROTOCOL

MARKUP = {
    "brackets": "[",
    "paragraphs of brackets": "[" * 99_000 + "\n\n",
    "open links": "[a](",
    "ticks": "`a``",
    "quotes": ">",
    "headings": "# a\n",
    "tables with empty cells": "|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n",
    "a wide table": "|a" * 240_000 + "\n" + "|-" * 240_000 + "\n",
    "embeds": "![[Ferry]]\n\n",
}


def repeated(piece, length, opening=""):
    return (opening + piece * (length // len(piece) + 1))[: length - 2] + "!x"


def test_a_memory_that_holds_a_blob_can_be_forgotten(caller):
    caller.http.post(PROTOCOL, json={"query": "What is the key?"}).raise_for_status()  # its trace is searched too
    note = caller.http.post("/v1/memories", json={"content": repeated("a", 100_000, "The key is ")}).json()
    with capped(caller.instance, seconds=20):
        assert caller.http.delete(f"/v1/memories/{note['id']}").status_code == 204


@pytest.mark.slow
@pytest.mark.parametrize("piece", [" ", "\n ", "aB", "1,", '"a ', "(", "I am ", "a and ", "last ", "漢", "\u0301", "ﷺ"])
def test_a_message_is_stored_routed_and_answered(caller, piece):
    with capped(caller.instance, seconds=60):
        for path, field, opening in [
            ("/v1/memories", "content", "I live at "),
            (PROTOCOL, "query", "What did I say about "),
            ("/v1/route", "message", "Forget "),
            ("/api/v1/chat", "message", "Remember that "),
            ("/api/v1/chat", "message", "Add "),
        ]:
            for length in (390, 50_000):  # the grammars read only short messages
                caller.http.post(path, json={field: repeated(piece, length, opening)}).raise_for_status()


@pytest.fixture
def browser(caller):
    caller.http.headers.pop("Authorization")
    caller.http.post("/api/v1/auth/login", json={"username": "owner", "password": PASSWORD}).raise_for_status()
    caller.http.headers["X-CSRFToken"] = caller.http.cookies["csrftoken"]
    caller.http.timeout = 1800
    return caller.http


@pytest.mark.slow
@pytest.mark.parametrize("name", MARKUP)
def test_a_page_is_stored_shown_and_compared(caller, browser, name):
    piece = MARKUP[name]
    with capped(caller.instance, seconds=120):
        page = browser.post("/v1/pages", json={"title": "Ferry", "content": repeated(piece, 1_000_000)}).json()
        address = f"/v1/pages/{page['id']}"
        browser.get(page["url"]).raise_for_status()
        browser.get(f"{address}/suggestions").raise_for_status()
        browser.patch(address, json={"content": repeated(piece, 1_000_000, "x\n")}).raise_for_status()
        browser.get(f"{address}/history/2").raise_for_status()
        browser.delete(address).raise_for_status()


@pytest.mark.slow
def test_only_the_first_5000_links_of_a_page_are_followed(caller):
    with capped(caller.instance, seconds=120):
        first, last = (caller.http.post("/v1/pages", json={"title": f"p{n}"}).json() for n in (4999, 5000))
        content = " ".join(f"[[p{number}]]" for number in range(5001))
        caller.http.post("/v1/pages", json={"title": "All", "content": content}, timeout=900).raise_for_status()
    assert [caller.http.get(f"/v1/pages/{each['id']}").json()["backlinks"] for each in (first, last)] == [["All"], []]
