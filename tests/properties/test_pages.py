"""Whole pages, made of Markdown's awkward pieces. Links alone are in `kos/wiki/test_link_parser.py`."""

import re

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nlp.front_matter import read_front_matter
from nlp.links import Markdown

PIECES = [
    "[[",
    "]]",
    "![[Tea",
    "[[Tea]]",
    "[[#",
    "#",
    "# ",
    "^a",
    "|",
    "[",
    "](",
    ")",
    "a.md",
    "../",
    "%00",
    "%ff",
    "[a]: ",
]
PIECES += [
    "`",
    "```",
    "\n",
    "\n\n",
    "\r",
    "\u2028",
    "\x0c",
    "    ",
    "\t",
    "> ",
    "- ",
    "[x] ",
    "1. ",
    "|-|",
    "\\",
    "é",
    "İ",
]
PIECES += [
    "---\n",
    "tags: ",
    "aliases: ",
    "title: ",
    "&a ",
    "*a",
    "{",
    '"\\0\\ud83d"',
    "<script>",
    "javascript:",
    "http://[",
]
pages = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
pages = pages | st.builds("---\n{}\n---\n{}".format, pages, pages)


@given(pages)
def test_front_matter_is_flat_and_references_lie_within_the_text(text):
    fields, start = read_front_matter(text)
    assert 0 <= start <= len(text) and all(isinstance(value, str | list) for value in fields.values())
    assert all(0 <= each.span[0] <= each.span[1] <= len(text) for each in Markdown(text).references)


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(pages)
def test_any_page_is_stored_and_shown_as_text(ada, client, text):
    with transaction.atomic():
        client.force_login(ada.user)
        page = ada.ok("/v1/pages", {"title": "Tea", "content": text})
        shown = client.get(page["url"])
        client.cookies.clear()
        transaction.set_rollback(True)
    assert shown.status_code == 200 and not re.search(r'<script>|href="javascript:', shown.text)
