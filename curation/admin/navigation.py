"""The admin's sidebar and start page, which the settings refer to."""

from typing import Any

from django.contrib import admin
from django.db.models import Count
from django.http import HttpRequest
from django.urls import reverse

from accounts.admin import scope_for
from curation import review
from memories.counts import COUNTED
from memories.selectors import visible_conversations, visible_memories

# A model that is not named here is listed under the last heading. Icons are Material Symbols.
_GROUPS = {
    "Memory": {"memories.memory": "notes", "memories.conversation": "forum", "accounts.workspace": "folder"},
    "Knowledge": {
        "wiki.page": "article",
        "work.thread": "timeline",
        "work.plan": "checklist",
        "work.session": "target",
    },
    "Tools": {
        "tools.tool": "build",
        "tools.toolcall": "call_made",
        "tools.domain": "category",
        "tools.mcpserver": "dns",
    },
    "Review": {
        "curation.duplicate": "content_copy",
        "curation.contradiction": "compare_arrows",
        "curation.decision": "undo",
    },
    "Records": {"curation.auditentry": "history", "routing.trace": "route"},
    "People": {
        "accounts.user": "person",
        "accounts.invitation": "mail",
        "auth.group": "group",
        "accounts.apikey": "key",
    },
    "Evaluation": {
        "evaluation.run": "analytics",
        "evaluation.scoredquestion": "quiz",
        "experiments.experiment": "science",
        "labels.label": "rule",
        "labels.trial": "replay",
        "memories.fittedranker": "tune",
    },
    "System": {"curation.job": "schedule"},
}
_TITLES = {"evaluation.run": "Evaluation runs"}


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    if not request.user.is_staff:
        return []
    pages = {
        model._meta.label_lower: model._meta
        for model, model_admin in admin.site._registry.items()
        if model_admin.has_view_permission(request)
    }
    named = {label for icons in _GROUPS.values() for label in icons}
    groups = _GROUPS | {"System": _GROUPS["System"] | dict.fromkeys(sorted(pages.keys() - named), "table")}

    def item(label: str, icon: str) -> dict[str, str]:
        name = str(pages[label].verbose_name_plural)
        link = reverse(f"admin:{label.replace('.', '_')}_changelist")
        return {"title": _TITLES.get(label, name[0].upper() + name[1:]), "icon": icon, "link": link}

    home = [
        {"title": "Overview", "icon": "home", "link": reverse("admin:index")},
        {"title": "Back to chat", "icon": "chat", "link": reverse("home"), "active": False},
    ]
    filled = (
        {"title": title, "items": [item(label, icon) for label, icon in icons.items() if label in pages]}
        for title, icons in groups.items()
    )
    return [{"items": home}, *(group for group in filled if group["items"])]


def overview(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    scope = scope_for(request)
    waiting = dict(review.open_pairs(scope).order_by().values_list("kind").annotate(Count("pk")))
    counts = [
        ("Memories", "memories_memory", visible_memories(scope).filter(COUNTED).count()),
        ("Conversations", "memories_conversation", visible_conversations(scope).count()),
        ("Near-duplicates to review", "curation_duplicate", waiting.get("duplicate", 0)),
        ("Contradictions to review", "curation_contradiction", waiting.get("contradiction", 0)),
    ]
    tiles = [(title, reverse(f"admin:{name}_changelist"), f"{count:,}") for title, name, count in counts]
    return context | {"title": "Overview", "tiles": tiles}
