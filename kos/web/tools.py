"""Web search through SearXNG's JSON API."""

import json
import re
from typing import Any
from urllib.parse import quote

import httpx2
from django.conf import settings

from core.cleaning import clean_text
from inference.llm import transport
from kos.markup import as_text
from kos.tools.types import Arguments, Caller, Confirmation, Result, ServiceDown, ToolError, ToolSpec
from nlp.terms import query_terms

_MAX_REPLY_LENGTH = 5 * 2**20
_WEB_ADDRESS = re.compile(r"https?://\S{1,2000}", re.IGNORECASE)
# SearXNG reads !word and :word as the choice of an engine or a language, and !! as an order to redirect.
_OPERATOR = re.compile(r"(?<!\S)[!:]+")
_TIMEOUT = re.compile(r"(?<!\S)<(?=\d)")  # and it would take the "<800" out of "laptops <800", as a timeout
_JSON_HINT = "In SearXNG's settings.yml, add json to the list under search: formats, and restart it."
_LIMITER_HINT = "Its limiter takes programs for bots: set server: limiter to false in its settings.yml."


def _setup_hint() -> str:
    if settings.RECOLLECT_SEARXNG_URL:
        return ""
    return (
        "Web search is not set up. Run SearXNG, set RECOLLECT_SEARXNG_URL to its address (such as "
        f"http://localhost:8080), and restart Recollect. {_JSON_HINT}"
    )


async def _fetch(query: str) -> dict[str, Any]:
    request = httpx2.Request(
        "GET",
        f"{settings.RECOLLECT_SEARXNG_URL.removesuffix('/search')}/search",
        params={"q": query, "format": "json"},
        headers={"Accept": "application/json", "User-Agent": "Recollect"},
        extensions={"timeout": httpx2.Timeout(settings.RECOLLECT_TOOL_TIMEOUT, connect=5).as_dict()},
    )
    try:
        response = await transport.async_client().send(request, stream=True, follow_redirects=False)
        body = await transport.read_limited(response, _MAX_REPLY_LENGTH)
    except httpx2.ReadTimeout:
        raise ServiceDown("SearXNG did not answer in time.") from None
    except httpx2.HTTPError:
        raise ServiceDown("SearXNG could not be reached. Check that it runs at RECOLLECT_SEARXNG_URL.") from None
    if response.status_code == 403:
        raise ToolError(f"SearXNG refused the search (status 403), as it does while JSON is switched off. {_JSON_HINT}")
    if not response.is_success:
        hint = {429: _LIMITER_HINT}.get(response.status_code, "" if response.is_server_error else "Check its address.")
        raise ServiceDown(f"SearXNG answered with status {response.status_code}. {hint}".strip())
    try:
        reply = json.loads(body or b"")
        if isinstance(reply["results"], list):
            return reply
    except (LookupError, RecursionError, TypeError, ValueError):
        pass
    raise ServiceDown("The reply was not SearXNG's list of results. Check RECOLLECT_SEARXNG_URL.")


def _clean(value: Any, longest: int) -> str:
    return " ".join(clean_text(value[:longest]).split()) if isinstance(value, str) else ""


def _results(listed: list[Any]) -> list[dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for each in listed:
        if isinstance(each, dict) and _WEB_ADDRESS.fullmatch(url := _clean(each.get("url"), 3000)):
            url = quote(url, safe="%/:?#@!$&'*+,;=~")  # so that it cannot close its Markdown link
            title, snippet = _clean(each.get("title"), 200) or url, _clean(each.get("content"), 500)
            found.setdefault(url, {"title": title, "url": url, "snippet": snippet})
    return list(found.values())


def _confirmation(caller: Caller, arguments: Arguments) -> Confirmation | None:
    """The query leaves this machine. Words that a model took from memory, not from the request, need a yes."""
    added = set(query_terms(arguments["query"])) - set(query_terms(caller.query))
    if not (caller.by_model and added):
        return None
    quoted = [hit for hit in caller.in_view if not added.isdisjoint(query_terms(hit.excerpt))]
    if not quoted and all(added.isdisjoint(query_terms(text)) for text in caller.background):
        return None
    text = f"search the web for “{as_text(arguments['query'])}”, which has words from your memory"
    return Confirmation(text, arguments, quoted)


async def _search(caller: Caller, arguments: Arguments) -> Result:
    if reason := _setup_hint():
        raise ToolError(reason)
    query = _TIMEOUT.sub("< ", _OPERATOR.sub("", clean_text(arguments["query"]))).strip()
    if not query:
        raise ToolError("Say what to search for.")
    reply = await _fetch(query)
    results = _results(reply["results"])[: int(arguments.get("limit", 5))]
    lines = [
        f"{place}. [{as_text(each['title'])}]({each['url']}) {as_text(each['snippet'])}".rstrip()
        for place, each in enumerate(results, 1)
    ]
    is_partial = not results and bool(reply.get("unresponsive_engines"))
    nothing = f"The web search found nothing for “{as_text(query)}”."
    if is_partial:
        nothing += " Some of SearXNG's engines did not answer, so try again later."
    return Result("\n".join(lines) or nothing, {"query": query, "results": results}, degraded=is_partial)


SEARCH = ToolSpec(
    name="web_search",
    description="Search the internet for current or public information: news, prices, weather, releases, websites.",
    parameters={
        "type": "object",
        "properties": {
            "query": {"type": "string", "minLength": 1, "maxLength": 500, "description": "A few keywords."},
            "limit": {"type": "integer", "minimum": 1, "maximum": 100, "description": "How many results (5)."},
        },
        "required": ["query"],
        "additionalProperties": False,
    },
    service="web",
    run=_search,
    only_reads=True,
    confirmation=_confirmation,
    setup_hint=_setup_hint,
    is_cached=True,
    examples=(
        "Search the web for reviews of induction hobs",
        "What's in the news today?",
        "Look up the opening hours of the city library online",
        "Google the latest version of PostgreSQL",
        "What is the weather forecast for Lisbon this weekend?",
        "Who won last night's match?",
        "Find me recent articles about solid-state batteries",
        "How much does a train to Vienna cost right now?",
        "Check the internet for whether that recall is real",
        "What is the current exchange rate for the yen?",
        "Find the official documentation for this library",
        "Research what our competitors announced this month",
    ),
)
