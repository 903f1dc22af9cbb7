"""Traces, fitted rankers and the worker's jobs in the admin."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from procrastinate.contrib.django.models import ProcrastinateJob
from unfold.admin import ModelAdmin

from accounts.authentication import user_of
from curation.admin.base import AuditedAdmin, memory_links
from curation.models import Job
from curation.relations import visible_traces
from memories.models import FittedRanker
from routing.models import Trace


@admin.register(Trace)
class TraceAdmin(AuditedAdmin):
    list_display = ("created_at", "question", "level", "operation", "latency_ms", "tokens_used", "tokens_saved", "user")
    list_filter = ("level", "operation", "route", "degraded", "created_at")
    list_select_related = ("user",)
    search_fields = ("query",)
    exclude = ("sources", "memories")
    readonly_fields = ("answered_from", "ranking", "created_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return visible_traces(user_of(request))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser or obj is None or obj.user_id == request.user.pk

    def question(self, trace: Trace) -> str:
        return Truncator(trace.query).chars(80)

    def answered_from(self, trace: Trace) -> str:
        return memory_links(trace.sources)

    def ranking(self, trace: Trace) -> str:
        address = reverse("dashboard-trace", args=[trace.pk])
        return format_html('<a class="cur-link" href="{}">Why each memory ranked where it did</a>', address)


admin.site.unregister(ProcrastinateJob)


@admin.register(FittedRanker)
class FittedRankerAdmin(ModelAdmin):
    list_display = ("encoder", "fitted_on", "created_at")
    readonly_fields = (*list_display, "weights")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(Job)
class JobAdmin(ModelAdmin):
    """A job that succeeds is deleted, so these are waiting, running or failed."""

    list_display = ("task_name", "status", "attempts", "scheduled_at")
    list_filter = ("status", "task_name")
    fields = (*list_display, "args")

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission
