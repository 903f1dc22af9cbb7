"""The review queues and past decisions in the admin."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST

from accounts.admin import scope_for
from curation import review
from curation.admin.base import AuditedAdmin, errors_as_messages
from curation.models import Contradiction, Decision, Duplicate
from memories.models import Memory, Pair


class QueueAdmin(AuditedAdmin):
    kind: Pair.Kind
    change_list_template = "admin/curation/queue.html"
    list_per_page = 20
    actions = None
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return review.open_pairs(scope_for(request)).filter(kind=self.kind)

    def get_urls(self) -> list[Any]:
        """A pair has no pages of its own."""
        name, guard = f"{self.opts.app_label}_{self.opts.model_name}", self.admin_site.admin_view
        return [
            path("", guard(self.changelist_view), name=f"{name}_changelist"),
            path("<int:pk>/", guard(require_POST(self.act)), name=f"{name}_act"),
        ]

    def rows_shown(self, rows: Sequence[Pair]) -> Iterable[Memory]:
        return [memory for pair in rows for memory in (pair.older, pair.newer)]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response: Any = super().changelist_view(request, {"title": self.opts.verbose_name_plural.capitalize()})
        if listing := getattr(response, "context_data", {}).get("cl"):
            scope = scope_for(request)
            response.context_data["comparisons"] = [review.compare_pair(scope, pair) for pair in listing.result_list]
        return response

    @errors_as_messages
    def act(self, request: HttpRequest, pk: int) -> HttpResponse:
        scope = scope_for(request)
        pair, decision = review.get_pair(scope, pk), request.POST.get("decision", "")
        if decision == "explain":
            explanation = review.explain(scope=scope, pair=pair)
            comparison = review.compare_pair(scope, pair)
            return self.page(request, "explained", "Explanation", comparison=comparison, explanation=explanation)
        review.decide(scope=scope, pair=pair, decision=decision)
        self.message_user(request, f"Decided on {pair}.")
        return redirect(self.list_address())


@admin.register(Duplicate)
class DuplicateAdmin(QueueAdmin):
    kind = Pair.Kind.DUPLICATE


@admin.register(Contradiction)
class ContradictionAdmin(QueueAdmin):
    kind = Pair.Kind.CONTRADICTION


@admin.register(Decision)
class DecisionAdmin(QueueAdmin):
    change_list_template = "admin/curation/decided.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return review.decided_pairs(scope_for(request))

    @errors_as_messages
    def act(self, request: HttpRequest, pk: int) -> HttpResponse:
        review.undo(scope=scope_for(request), pk=pk)
        self.message_user(request, "The decision is undone.")
        return redirect(self.list_address())
