from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator
from unfold.admin import ModelAdmin

from accounts.admin import ScopedAdmin
from accounts.authentication import user_of
from memories.admin import memory_links
from routing.models import Trace


@admin.register(Trace)
class TraceAdmin(ScopedAdmin):
    list_display = ("created_at", "question", "level", "operation", "latency_ms", "tokens_used", "tokens_saved", "user")
    list_filter = ("level", "operation", "route", "degraded", "created_at")
    list_select_related = ("user",)
    search_fields = ("query",)
    show_full_result_count = False
    exclude = ("sources", "memories")
    readonly_fields = ("answered_from", "created_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        """A trace belongs to whoever asked, not to a workspace."""
        traces, user = ModelAdmin.get_queryset(self, request), user_of(request)
        return traces if user.has_perm("memories.read_others") else traces.filter(user=user)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser or obj is None or obj.user_id == request.user.pk

    def question(self, trace: Trace) -> str:
        return Truncator(trace.query).chars(80)

    def answered_from(self, trace: Trace) -> str:
        return memory_links(trace.sources)
