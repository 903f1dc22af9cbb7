import asyncio
from urllib.parse import parse_qs, urlsplit

import pytest
from markdown_it import MarkdownIt

from kos.tools.registry import BUILT_IN
from kos.tools.types import ServiceDown, ToolError
from tests.kos.answering import answering

TOOL = BUILT_IN["web_search"]
PAGES = [{"title": f"Tea {n}", "url": f"https://example.org/{n}", "content": "Brew it."} for n in range(9)]


@pytest.fixture
def searxng(settings):
    with answering(lambda asked: (200, {"results": PAGES})) as server:
        settings.RECOLLECT_SEARXNG_URL = server.url
        yield server


def search(query="green tea", **more):
    return asyncio.run(TOOL.run(None, {"query": query, **more}))


def test_it_says_how_to_set_it_up():
    assert "RECOLLECT_SEARXNG_URL" in TOOL.setup_hint()
    with pytest.raises(ToolError, match=r"settings\.yml"):
        search()


def test_it_gives_titles_addresses_and_snippets(searxng):
    result = search("!! thé & milk\0", limit=2)
    assert not TOOL.setup_hint()
    assert parse_qs(urlsplit(searxng.asked[0].path).query) == {"q": ["thé & milk"], "format": ["json"]}
    assert result.data["results"][1:] == [{"title": "Tea 1", "url": "https://example.org/1", "snippet": "Brew it."}]
    assert result.text.startswith("1. [Tea 0](https://example.org/0) Brew it.\n2. ")


def test_a_price_limit_is_not_taken_for_a_timeout(searxng):
    search("laptop <800 !<5 a<3 <div>")
    assert parse_qs(urlsplit(searxng.asked[0].path).query)["q"] == ["laptop < 800 < 5 a<3 <div>"]


def test_searches_share_a_connection(searxng):
    async def twice():
        for query in ("tea", "coffee"):
            await TOOL.run(None, {"query": query})

    asyncio.run(twice())
    assert searxng.asked[0].port == searxng.asked[1].port


def test_what_a_page_says_stays_text(searxng):
    odd = {"title": "a](x) <b>\0", "url": "https://example.org/a_(b)", "content": "![x](/y)\n# \ud83d \\[z](/z)"}
    searxng.answer = lambda asked: (200, {"results": [None, {"url": "javascript:x"}, {"url": 3}, odd, odd]})
    html = MarkdownIt().render(search().text)
    assert (html.count("<a "), html.count("<li>")) == (1, 1)
    assert 'href="https://example.org/a_%28b%29"' in html
    assert not any(markup in html for markup in ("<img", "<b>", "<h1", "\0", "\ud83d"))


def test_nothing_found_is_said_plainly_and_so_are_silent_engines(searxng):
    searxng.answer = lambda asked: (200, {"results": []})
    assert (search().text, search().degraded) == ("The web search found nothing for “green tea”.", False)
    searxng.answer = lambda asked: (200, {"results": [], "unresponsive_engines": [["one", "timeout"]]})
    assert search().degraded


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (403, b"", ToolError, "add json to the list"),
        (429, b"", ServiceDown, "limiter"),
        (502, b"", ServiceDown, "status 502"),
        (200, b"<html>", ServiceDown, "not SearXNG's"),
        (200, {"results": "x"}, ServiceDown, "not SearXNG's"),
        (200, {"results": [{"content": "x" * 6_000_000}]}, ServiceDown, "not SearXNG's"),
    ],
)
def test_a_failure_names_its_cause(searxng, status, body, kind, words):
    searxng.answer = lambda asked: (status, body)
    with pytest.raises(ToolError, match=words) as raised:
        search()
    assert raised.type is kind
