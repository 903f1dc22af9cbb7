"""The wiki's tools that only read."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone
from rapidfuzz import process, utils

from accounts.access import Scope
from inference.llm import client
from inference.llm.redaction import disclosing
from kos.markup import as_text, in_workspace
from kos.tools.types import Arguments, Caller, Result, ToolError, ToolSpec
from kos.wiki import sections, selectors
from kos.wiki.models import Page
from kos.wiki.suggestions import suggestions
from kos.wiki.tools import TITLE, schema, text_parameter
from memories.api.fields import MAX_QUERY_CHARS
from memories.ids import MENTION
from memories.models import Memory, MemoryType
from memories.retrieval.pipeline import Hit, Search, search
from memories.secrets import disclosure_for
from nlp.links import Markdown

MAX_READ_LENGTH = 12_000  # characters
_MAX_LISTED = 50
_SYNTHESIS_PASSAGES, _REPLY_TOKENS = 6, 500
_EXCERPT_LENGTH = 300


def link(page: Page) -> str:
    return f"[{as_text(page.title)}]({page.url})"


def _link_with_workspace(scope: Scope, page: Page) -> str:
    return link(page) + in_workspace(scope, page.workspace_id)


def _as_data(scope: Scope, page: Page) -> dict[str, Any]:
    return {"id": page.public_id, "title": page.title, "url": page.url, "workspace": scope.names[page.workspace_id]}


def as_hits(pages: Iterable[Page]) -> list[Hit]:
    pks = list(dict.fromkeys(page.pk for page in pages))
    memories = Memory.objects.in_bulk(pks)
    return [Hit(memories[pk], memories[pk].content[:_EXCERPT_LENGTH].strip()) for pk in pks if pk in memories]


def _page_named(scope: Scope, title: str) -> Page:
    """Models and people may put the name in brackets."""
    title = title.strip().removeprefix("[[").removesuffix("]]")
    if page := selectors.find_page(scope, title):
        return page
    titles = selectors.visible_pages(scope).values_list("title", flat=True)
    near = process.extract(title, list(titles), processor=utils.default_process, limit=3, score_cutoff=75)
    hint = f" Did you mean {' or '.join(f'“{as_text(each[0])}”' for each in near)}?" if near else ""
    raise ToolError(f"There is no page called “{as_text(title, 200)}”.{hint}")


def _search(scope: Scope, query: str, limit: int, strategy: str) -> list[Hit]:
    return [hit for hit in search(scope, Search(query, limit, strategy)).hits if hit.is_related]


def _label(scope: Scope, memory: Memory) -> str:
    place = in_workspace(scope, memory.workspace_id)
    if memory.type == MemoryType.PAGE:
        return f"[{as_text(memory.metadata['title'])}]({memory.metadata['url']}){place}"
    who = as_text(memory.speaker or "") or {"user": "You", "assistant": "The assistant"}.get(memory.role or "")
    outdated = ", outdated" if memory.superseded_by_id else ""
    day = memory.timestamp.astimezone(scope.user.zone).date()
    return f"{who or memory.type.capitalize()}, {day}{outdated}{place}"


def _quoted(scope: Scope, hits: Sequence[Hit]) -> str:
    def line(hit: Hit) -> str:
        quote = f"“{as_text(hit.excerpt)}”" if hit.excerpt.strip() else "empty"
        return f"- {_label(scope, hit.memory)}: {quote} [{hit.memory.public_id}]"

    return "\n".join(map(line, hits))


def _no_results(query: str) -> Result:
    return Result(f"I found nothing on “{as_text(query, 200)}” in your pages or notes.", {"results": []})


def _results(scope: Scope, hits: Sequence[Hit]) -> list[dict[str, Any]]:
    return [
        {"id": hit.memory.public_id, "type": hit.memory.type, "excerpt": hit.excerpt}
        | {"workspace": scope.names[hit.memory.workspace_id]}
        | {name: hit.memory.metadata[name] for name in ("title", "url") if hit.memory.type == MemoryType.PAGE}
        for hit in hits
    ]


def kb_search(caller: Caller, arguments: Arguments) -> Result:
    hits = _search(caller.scope, arguments["query"], int(arguments.get("limit", 5)), caller.strategy)
    if not hits:
        return _no_results(arguments["query"])
    return Result(_quoted(caller.scope, hits), {"results": _results(caller.scope, hits)}, hits)


SEARCH = ToolSpec(
    name="kb_search",
    description="Search the user's wiki pages and notes for a subject. Gives the best passages.",
    parameters=schema(
        {"query": text_parameter("What to look for", MAX_QUERY_CHARS)},
        limit={"type": "integer", "description": "How many passages", "minimum": 1, "maximum": 100},
    ),
    service="wiki",
    run=kb_search,
    only_reads=True,
    is_cached=True,
    examples=(
        "Search my notes on supplier contracts",
        "Look through the wiki for anything about onboarding",
        "Find the page where we describe the backup procedure",
        "Is there something in the knowledge base on rate limits?",
        "Which of my pages mention sourdough?",
        "Dig up my research on soil drainage",
        "Check our docs for the refund policy",
        "search the vault for kubernetes ingress",
        "Pull up whatever I wrote about the northern kingdom",
        "Look up customer interviews in my notes",
        "Find documents about last year's audit",
        "Does the team wiki say anything about parental leave?",
    ),
)


def kb_read(caller: Caller, arguments: Arguments) -> Result:
    page, heading = _page_named(caller.scope, arguments["title"]), arguments.get("heading", "").lstrip("# ")
    text = sections.section(page.content, heading)
    if text is None or len(text) > MAX_READ_LENGTH:
        listed = "; ".join(as_text(words, 80) for _, words, _ in sections.headings(Markdown(page.content))[:40])
        outline = f" Its headings are: {listed}." if listed else ""
        if text is None:
            return Result(f"{link(page)} has no heading “{as_text(heading, 200)}”.{outline}", sources=as_hits([page]))
        more = f"\n\n(The page goes on for {len(text) - MAX_READ_LENGTH:,} characters.{outline})"
    else:
        more = ""
    text = text[:MAX_READ_LENGTH].strip()
    shown = (
        f"{_link_with_workspace(caller.scope, page)} [{page.memory.public_id}]\n\n{text or 'This page is empty.'}{more}"
    )
    return Result(
        shown, _as_data(caller.scope, page) | {"content": text, "version": page.version}, [Hit(page.memory, text)]
    )


READ = ToolSpec(
    name="kb_read",
    description="Read one wiki page by its title, whole or just the section under one heading.",
    parameters=schema(TITLE, heading=text_parameter("Only this section", may_be_empty=True)),
    service="wiki",
    run=kb_read,
    only_reads=True,
    is_cached=True,
    examples=(
        "Open the page Release checklist",
        "Show me the wiki page on our brand voice",
        "Read my Reading list page",
        "What does the Deployment page say?",
        "Show the Risks section of the Roadmap page",
        "Bring up the article called House rules",
        "display [[Meeting notes]]",
        "Give me the full text of the Packing list page",
        "Read me the part under Ingredients in the Ramen page",
        "Let me see the document titled Q3 goals",
        "View the entry for Captain Imre in the wiki",
        "Print the contents of my Glossary page",
    ),
)


def kb_list(caller: Caller, arguments: Arguments) -> Result:
    filters = {name: arguments.get(name, "") for name in ("prefix", "tag")}
    pages = selectors.list_pages(caller.scope, **filters)
    count, shown = pages.count(), list(pages[:_MAX_LISTED])
    if not count:
        text = "No page matches that." if any(filters.values()) else "The wiki has no pages yet."
    else:
        more = f"\n\nThese are the first {len(shown)}. [The wiki](/wiki) has them all." if count > len(shown) else ""
        lines = "\n".join(f"- {_link_with_workspace(caller.scope, page)}" for page in shown)
        text = f"{count:,} page{'s' * (count > 1)}:\n\n{lines}{more}"
    return Result(text, {"count": count, "pages": [_as_data(caller.scope, page) for page in shown]}, as_hits(shown))


LIST = ToolSpec(
    name="kb_list",
    description="List the titles of the user's wiki pages: all, or those with a tag, or in a folder.",
    parameters=schema(
        {},
        prefix=text_parameter("How the title or folder begins", may_be_empty=True),
        tag=text_parameter("A tag that they have", may_be_empty=True),
    ),
    service="wiki",
    run=kb_list,
    only_reads=True,
    is_cached=True,
    examples=(
        "List my wiki pages",
        "What pages do I have?",
        "Show all pages tagged recipe",
        "What is in the knowledge base?",
        "Give me an index of the wiki",
        "Which pages are in the projects folder?",
        "How many pages does my wiki have?",
        "List the articles whose titles start with Meeting",
        "browse my vault",
        "Show a table of contents of our docs",
        "Everything with the tag #draft, please",
        "Name all the documents in this workspace",
    ),
)


def kb_synthesize(caller: Caller, arguments: Arguments) -> Result:
    scope, query = caller.scope, arguments["query"]
    strategy = "thorough" if caller.strategy == "default" else caller.strategy
    if not (hits := _search(scope, query, _SYNTHESIS_PASSAGES, strategy)):
        return _no_results(query)
    zone, data = scope.user.zone, {"results": _results(scope, hits)}
    memories = [
        {
            "id": hit.memory.public_id,
            "day": f"{hit.memory.timestamp.astimezone(zone):%Y-%m-%d}",
            "who": f"page “{title}”" if (title := hit.memory.metadata.get("title")) else hit.memory.role or "note",
            "text": " ".join(hit.excerpt.split()),
        }
        for hit in hits
    ]
    values = {"today": timezone.localdate(timezone=zone).isoformat(), "memories": memories, "question": query}
    try:
        system, user = render_to_string("prompts/system.txt"), render_to_string("prompts/synthesize.txt", values)
        with disclosing(disclosure_for(scope, caller.query or query)):
            reply = client.complete(system=system, user=user, max_tokens=_REPLY_TOKENS)
    except client.ModelFailure as failure:
        text = f"I cannot write this up, because {failure}. These passages are relevant:\n\n{_quoted(scope, hits)}"
        return Result(text, data, hits, degraded=True)
    given = {hit.memory.public_id for hit in hits}
    text = MENTION.sub(lambda found: found[0] if found[0] in given or found[0][0] == "#" else "", reply.text)
    cited = ", ".join(f"{_label(scope, hit.memory)} [{hit.memory.public_id}]" for hit in hits)
    return Result(f"{text.replace(' []', '')}\n\nSources: {cited}", data, hits)


SYNTHESIZE = ToolSpec(
    name="kb_synthesize",
    description="Combine what several wiki pages and notes say on a question into one summary that cites them.",
    parameters=schema({"query": text_parameter("The question or subject", MAX_QUERY_CHARS)}),
    service="wiki",
    run=kb_synthesize,
    only_reads=True,
    seconds=120,
    examples=(
        "Summarize what the wiki says about hiring",
        "Pull my pages on sleep together into one overview",
        "Give me a briefing on the migration from our docs",
        "Synthesize my research on heat pumps",
        "What is the big picture across my pages about the campaign?",
        "Compare what the different pages say about caching",
        "Condense the knowledge base on security into a paragraph",
        "What themes run through my reading notes in the vault?",
        "Digest everything documented about the outage",
        "Combine the interview pages into key findings",
        "Sum up our documentation on billing, with sources",
        "Where do my articles on nutrition agree and disagree?",
    ),
)


def kb_cross_reference(caller: Caller, arguments: Arguments) -> Result:
    page = _page_named(caller.scope, arguments["title"])
    near, suggested = selectors.neighbours_of(caller.scope, [page])[page.pk], suggestions(caller.scope, page)
    groups = {
        ("links", "Links to"): near.links[:_MAX_LISTED],
        ("backlinks", "Linked from"): near.backlinks[:_MAX_LISTED],
        ("mentions", "Mentions without a link"): [each.target for each in suggested if each.kind == "mention"],
        ("mentioned_by", "Mentioned without a link in"): [s.source for s in suggested if s.kind == "mentioned_by"],
        ("similar", "Near in meaning"): [each.target for each in suggested if each.kind == "similar"],
    }
    lines = [f"- {label}: {', '.join(map(link, pages))}" for (_, label), pages in groups.items() if pages]
    if near.missing:
        lines.append(f"- Links to pages not written yet: {', '.join(map(as_text, near.missing[:_MAX_LISTED]))}")
    text = f"{_link_with_workspace(caller.scope, page)}\n\n" + (
        "\n".join(lines) or "It is not connected to any other page."
    )
    as_data = partial(_as_data, caller.scope)
    data = as_data(page) | {name: list(map(as_data, pages)) for (name, _), pages in groups.items()}
    return Result(text, data, as_hits([page, *(each for pages in groups.values() for each in pages)]))


CROSS_REFERENCE = ToolSpec(
    name="kb_cross_reference",
    description="Show how a wiki page is connected: its links, its backlinks, and related pages that could be linked.",
    parameters=schema(TITLE),
    service="wiki",
    run=kb_cross_reference,
    only_reads=True,
    is_cached=True,
    examples=(
        "What links to the Roadmap page?",
        "Show the backlinks of Stoicism",
        "Which pages are related to Customer personas?",
        "Cross-reference the Budget page",
        "How is the Dragons article connected to the rest of the wiki?",
        "Suggest links for my Compost page",
        "What does the API design page link to?",
        "Find pages similar to the one on habit forming",
        "Who references [[Style guide]]?",
        "Are there unlinked mentions of Project Heron?",
        "Show the neighbours of that page in the graph",
        "Is the Insurance page an orphan?",
    ),
)
