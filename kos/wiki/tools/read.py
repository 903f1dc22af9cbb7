"""The tools that only read."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone
from rapidfuzz import process, utils

from accounts.access import Scope
from inference.llm import client
from inference.llm.redaction import disclosing
from kos.markup import as_text
from kos.tools.results import in_workspace
from kos.tools.types import Arguments, Caller, Result, ToolError
from kos.wiki import sections, selectors
from kos.wiki.models import Page
from kos.wiki.suggestions import suggestions
from memories.ids import MENTION
from memories.models import Memory, MemoryType
from memories.retrieval.pipeline import Hit, Search, search
from memories.secrets import disclosure_for
from nlp.links import Markdown

LONGEST_READ = 12_000  # characters
_MOST_LISTED = 50
_SYNTHESIZED, _REPLY_TOKENS = 6, 500
_OPENING = 300


def link(page: Page) -> str:
    return f"[{as_text(page.title)}]({page.url})"


def _placed(scope: Scope, page: Page) -> str:
    return link(page) + in_workspace(scope, page.workspace_id)


def _as_data(scope: Scope, page: Page) -> dict[str, Any]:
    return {"id": page.public_id, "title": page.title, "url": page.url, "workspace": scope.names[page.workspace_id]}


def as_hits(pages: Iterable[Page]) -> list[Hit]:
    pks = list(dict.fromkeys(page.pk for page in pages))
    memories = Memory.objects.in_bulk(pks)
    return [Hit(memories[pk], memories[pk].content[:_OPENING].strip()) for pk in pks if pk in memories]


def named(scope: Scope, title: str) -> Page:
    """Models and people may put the name in brackets."""
    title = title.strip().removeprefix("[[").removesuffix("]]")
    if page := selectors.find_page(scope, title):
        return page
    titles = selectors.visible_pages(scope).values_list("title", flat=True)
    near = process.extract(title, list(titles), processor=utils.default_process, limit=3, score_cutoff=75)
    hint = f" Did you mean {' or '.join(f'“{as_text(each[0])}”' for each in near)}?" if near else ""
    raise ToolError(f"There is no page called “{as_text(title, 200)}”.{hint}")


def _found(scope: Scope, query: str, limit: int, strategy: str) -> list[Hit]:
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
    return "\n".join(
        f"- {_label(scope, hit.memory)}: “{as_text(hit.excerpt)}” [{hit.memory.public_id}]" for hit in hits
    )


def _nothing(query: str) -> Result:
    return Result(f"I found nothing on “{as_text(query, 200)}” in your pages or notes.", {"results": []})


def _results(scope: Scope, hits: Sequence[Hit]) -> list[dict[str, Any]]:
    return [
        {"id": hit.memory.public_id, "type": hit.memory.type, "excerpt": hit.excerpt}
        | {"workspace": scope.names[hit.memory.workspace_id]}
        | {name: hit.memory.metadata[name] for name in ("title", "url") if hit.memory.type == MemoryType.PAGE}
        for hit in hits
    ]


def kb_search(caller: Caller, arguments: Arguments) -> Result:
    hits = _found(caller.scope, arguments["query"], int(arguments.get("limit", 5)), caller.strategy)
    if not hits:
        return _nothing(arguments["query"])
    return Result(_quoted(caller.scope, hits), {"results": _results(caller.scope, hits)}, hits)


def kb_read(caller: Caller, arguments: Arguments) -> Result:
    page, heading = named(caller.scope, arguments["title"]), arguments.get("heading", "").lstrip("# ")
    text = sections.section(page.content, heading)
    if text is None or len(text) > LONGEST_READ:
        listed = "; ".join(as_text(words, 80) for _, words, _ in sections.headings(Markdown(page.content))[:40])
        outline = f" Its headings are: {listed}." if listed else ""
        if text is None:
            return Result(f"{link(page)} has no heading “{as_text(heading, 200)}”.{outline}", sources=as_hits([page]))
        more = f"\n\n(The page goes on for {len(text) - LONGEST_READ:,} characters.{outline})"
    else:
        more = ""
    text = text[:LONGEST_READ].strip()
    shown = f"{_placed(caller.scope, page)} [{page.memory.public_id}]\n\n{text or 'This page is empty.'}{more}"
    return Result(
        shown, _as_data(caller.scope, page) | {"content": text, "version": page.version}, [Hit(page.memory, text)]
    )


def kb_list(caller: Caller, arguments: Arguments) -> Result:
    filters = {name: arguments.get(name, "") for name in ("prefix", "tag")}
    pages = selectors.list_pages(caller.scope, **filters)
    count, shown = pages.count(), list(pages[:_MOST_LISTED])
    if not count:
        text = "No page matches that." if any(filters.values()) else "The wiki has no pages yet."
    else:
        more = f"\n\nThese are the first {len(shown)}. [The wiki](/wiki) has them all." if count > len(shown) else ""
        lines = "\n".join(f"- {_placed(caller.scope, page)}" for page in shown)
        text = f"{count:,} page{'s' * (count > 1)}:\n\n{lines}{more}"
    return Result(text, {"count": count, "pages": [_as_data(caller.scope, page) for page in shown]}, as_hits(shown))


def kb_synthesize(caller: Caller, arguments: Arguments) -> Result:
    scope, query = caller.scope, arguments["query"]
    strategy = "thorough" if caller.strategy == "default" else caller.strategy
    if not (hits := _found(scope, query, _SYNTHESIZED, strategy)):
        return _nothing(query)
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
        text = f"I cannot write this up, because {failure}. These passages bear on it:\n\n{_quoted(scope, hits)}"
        return Result(text, data, hits, degraded=True)
    given = {hit.memory.public_id for hit in hits}
    text = MENTION.sub(lambda found: found[0] if found[0] in given or found[0][0] == "#" else "", reply.text)
    cited = ", ".join(f"{_label(scope, hit.memory)} [{hit.memory.public_id}]" for hit in hits)
    return Result(f"{text.replace(' []', '')}\n\nSources: {cited}", data, hits)


def kb_cross_reference(caller: Caller, arguments: Arguments) -> Result:
    page = named(caller.scope, arguments["title"])
    near, suggested = selectors.neighbours_of(caller.scope, [page])[page.pk], suggestions(caller.scope, page)
    groups = {
        ("links", "Links to"): near.links[:_MOST_LISTED],
        ("backlinks", "Linked from"): near.backlinks[:_MOST_LISTED],
        ("mentions", "Mentions without a link"): [each.target for each in suggested if each.kind == "mention"],
        ("mentioned_by", "Mentioned without a link in"): [s.source for s in suggested if s.kind == "mentioned_by"],
        ("similar", "Near in meaning"): [each.target for each in suggested if each.kind == "similar"],
    }
    lines = [f"- {label}: {', '.join(map(link, pages))}" for (_, label), pages in groups.items() if pages]
    if near.missing:
        lines.append(f"- Links to pages not written yet: {', '.join(map(as_text, near.missing[:_MOST_LISTED]))}")
    text = f"{_placed(caller.scope, page)}\n\n" + ("\n".join(lines) or "It is not connected to any other page.")
    as_data = partial(_as_data, caller.scope)
    data = as_data(page) | {name: list(map(as_data, pages)) for (name, _), pages in groups.items()}
    return Result(text, data, as_hits([page, *(each for pages in groups.values() for each in pages)]))
