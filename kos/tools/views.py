"""The Tools page, and the page on which a person confirms a call that a model made over MCP."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from markdown_it import MarkdownIt

from accounts.access import scope_of
from accounts.authentication import user_of
from core import executors
from core.cleaning import clean_text
from kos.tools import calls, deletion, domains, execution, ranking, registry, selectors
from kos.tools.models import ToolCall
from kos.tools.types import MCP, ToolInfo

_RECENT = 20
_BEST = 5
_HEADINGS = {"memory": "Memory", "wiki": "Wiki", "work": "Plans and threads", "images": "Images", "web": "Web"}
# A preview quotes a model's words, which must not become links, images or tags.
_markdown = MarkdownIt("zero").enable(["list", "escape", "backticks", "fence", "newline"])


@dataclass(frozen=True)
class ToolCard:
    entry: ToolInfo
    state: str  # empty if the tool is ready
    example: str
    takes: list[tuple[str, bool, str]]  # each argument's name, whether it is required, and what it is


def _parameters(schema: Any) -> list[tuple[str, bool, str]]:
    """A server's schema may be anything."""
    properties, required = schema.get("properties"), schema.get("required")
    described = []
    for name, about in properties.items() if isinstance(properties, dict) else ():
        about = about if isinstance(about, dict) else {}
        choices = ", ".join(map(str, about["enum"])) if isinstance(about.get("enum"), list) else ""
        words = filter(None, [choices and f"One of {choices}.", str(about.get("description", ""))])
        described.append((name, isinstance(required, list) and name in required, " ".join(words)))
    return described


def _card(entry: ToolInfo) -> ToolCard:
    spec = registry.BUILT_IN.get(entry.name)
    trouble = "Not set up" if spec and spec.setup_hint() else "Not answering"
    state = "" if entry.available else trouble if entry.enabled else "Switched off"
    return ToolCard(entry, state, spec.examples[0] if spec and spec.examples else "", _parameters(entry.parameters))


def _groups(entries: list[ToolInfo]) -> list[dict[str, Any]]:
    """A problem that affects a whole service is shown once."""
    by_service = defaultdict(list)
    for entry in entries:
        by_service[entry.service].append(_card(entry))
    return [
        {
            "heading": _HEADINGS.get(service) or f"{service.removeprefix(MCP)} (MCP server)",
            "tools": tools,
            "reason": tools[0].entry.reason if len({each.entry.reason for each in tools}) == 1 else "",
        }
        for service, tools in by_service.items()
    ]


def _display(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_display, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _arguments(call: ToolCall) -> list[tuple[str, str]]:
    return [(name, _display(value)) for name, value in calls.display_arguments(call).items() if value != ""]


@login_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def tools(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    if request.method == "POST":
        deletion.clear_history(user=user)
        messages.success(request, "Your calls are deleted, with what was learned from them.")
        return redirect("tools")
    entries, asked = registry.for_listing(user), clean_text(request.GET.get("q", "")).strip()
    best = ranking.rank(asked, [each for each in entries if each.enabled], user=user, limit=_BEST) if asked else []
    context = {
        "groups": _groups(entries),
        "ready": sum(entry.available for entry in entries),
        "count": len(entries),
        "asked": asked,
        "best": [_card(each.entry) for each in best if each.score >= ranking.MIN_FIT_SCORE],
        "domains": domains.all_domains(),
        "calls": [(call, _arguments(call)) for call in selectors.calls_of(user)[:_RECENT]],
    }
    with timezone.override(user.zone):
        return render(request, "tools/index.html", context)


def _answer(request: HttpRequest, call: ToolCall) -> None:
    user = user_of(request)
    if request.POST.get("answer") == "yes":
        executors.run_sync(execution.confirm(selectors.caller_of_waiting(scope_of(user), call), [call.pk]))
    elif request.POST.get("answer") == "no":
        execution.decline(user, [call.pk])


@login_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def review_call(request: HttpRequest, id: str) -> HttpResponse:
    """It needs a login, because the model that made the call holds an API key."""
    call = selectors.get_call(user_of(request), id)
    if not call.over_mcp:
        raise Http404("There is no such call.")
    is_waiting = calls.waiting(user_of(request)).filter(pk=call.pk).exists()
    tool = registry.BUILT_IN.get(call.name)
    if is_waiting and tool and tool.review_url and request.method != "POST":
        return redirect(tool.review_url(call.arguments))
    if request.method == "POST":
        _answer(request, call)
        return redirect(call.url)
    preview = _markdown.render(f"This would {call.preview}") if is_waiting else ""
    return render(request, "tools/call.html", {"call": call, "preview": preview})
