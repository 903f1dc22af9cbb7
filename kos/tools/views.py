"""/tools: what the assistant can do, whether each tool is ready, and what it has done for this user."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accounts.authentication import user_of
from core.cleaning import clean_text
from kos.tools import breakers, builtin, calls, deletion, domains, ranking, registry, selectors
from kos.tools.models import ToolCall
from kos.tools.types import Entry

_RECENT = 20
_BEST = 5
_HEADINGS = {"memory": "Memory", "wiki": "Wiki", "work": "Plans and threads", "images": "Images", "web": "Web"}


@dataclass(frozen=True)
class Shown:
    entry: Entry
    state: str  # nothing if it is ready
    example: str
    takes: list[tuple[str, bool, str]]  # each argument's name, whether it is required, and what it is


def _takes(schema: Any) -> list[tuple[str, bool, str]]:
    """A server's schema may be anything."""
    properties, required = schema.get("properties"), schema.get("required")
    described = []
    for name, about in properties.items() if isinstance(properties, dict) else ():
        about = about if isinstance(about, dict) else {}
        choices = ", ".join(map(str, about["enum"])) if isinstance(about.get("enum"), list) else ""
        words = filter(None, [choices and f"One of {choices}.", str(about.get("description", ""))])
        described.append((name, isinstance(required, list) and name in required, " ".join(words)))
    return described


def _shown(entry: Entry) -> Shown:
    code = builtin.BUILT_IN.get(entry.name)
    trouble = "Not set up" if code and code.missing() else "Not answering"
    state = "" if entry.available else trouble if entry.enabled else "Switched off"
    return Shown(entry, state, code.examples[0] if code and code.examples else "", _takes(entry.parameters))


def _groups(entries: list[Entry]) -> list[dict[str, Any]]:
    """What ails a whole service is said once."""
    by_service = defaultdict(list)
    for entry in entries:
        by_service[entry.service].append(_shown(entry))
    return [
        {
            "heading": _HEADINGS.get(service) or f"{service.removeprefix(breakers.MCP)} (MCP server)",
            "tools": tools,
            "reason": tools[0].entry.reason if len({each.entry.reason for each in tools}) == 1 else "",
        }
        for service, tools in by_service.items()
    ]


def _in_words(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _arguments(call: ToolCall) -> list[tuple[str, str]]:
    return [(name, _in_words(value)) for name, value in calls.shown(call).items() if value != ""]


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
        "best": [_shown(each.entry) for each in best if each.score >= ranking.FITS],
        "domains": domains.all_domains(),
        "calls": [(call, _arguments(call)) for call in selectors.calls_of(user)[:_RECENT]],
    }
    with timezone.override(user.zone):
        return render(request, "tools/index.html", context)
