"""Tools, their calls, and domains."""

import json
from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Count, IntegerField, OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from unfold.admin import ModelAdmin

from accounts.authentication import user_of
from curation.admin.base import AuditedAdmin, memory_links
from kos.tools import calls, catalog, registry, selectors, services
from kos.tools.models import Domain, Tool, ToolCall


def _as_json(value: object) -> str:
    return format_html('<code class="whitespace-pre-wrap">{}</code>', json.dumps(value, indent=2, ensure_ascii=False))


def _calls_today(**filters: object) -> Subquery:
    since = timezone.now() - timedelta(days=1)
    rows = ToolCall.objects.filter(tool=OuterRef("pk"), created_at__gte=since, **filters)
    return Subquery(rows.values("tool").annotate(count=Count("pk")).values("count"), output_field=IntegerField())


class SwitchableAdmin(ModelAdmin):
    """Actions to enable and disable rows. A change reaches every process before the next tool call."""

    actions = ("switch_on", "switch_off")

    def _switch(self, request: HttpRequest, rows: QuerySet, enabled: bool) -> None:
        changed = list(rows.exclude(enabled=enabled))
        self.model.objects.filter(pk__in=[row.pk for row in changed]).update(enabled=enabled, updated_at=timezone.now())
        catalog.current.expire()
        words = f"Switched {'on' if enabled else 'off'}"
        for row in changed:
            self.log_change(request, row, f"{words}.")
        self.message_user(request, f"{words}: {len(changed)}.")

    @admin.action(description="Switch on", permissions=["change"])
    def switch_on(self, request: HttpRequest, rows: QuerySet) -> None:
        self._switch(request, rows, True)

    @admin.action(description="Switch off", permissions=["change"])
    def switch_off(self, request: HttpRequest, rows: QuerySet) -> None:
        self._switch(request, rows, False)


class DomainFilter(admin.SimpleListFilter):
    title = parameter_name = "domain"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(domain.name, domain.name) for domain in catalog.current.get().domains]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        rows, domain = catalog.current.get(), self.value()
        if not domain:
            return queryset
        return queryset.filter(name__in=[name for name in rows.tools if rows.belongs(name, domain)])


@admin.register(Tool)
class ToolAdmin(SwitchableAdmin):
    list_display = ("name", "enabled", "state", "comes_from", "in_domains", "median_ms", "called", "failed")
    list_filter = ("enabled", DomainFilter, "server", "only_reads", "asks_first")
    search_fields = ("name", "description")
    ordering = ("pk",)
    fieldsets = (
        (None, {"fields": ("name", "description", "comes_from", "in_domains", "schema")}),
        ("Switches", {"fields": ("enabled", "only_reads", "asks_first")}),
        ("Health", {"fields": ("health", "median_ms", "called", "failed")}),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        rows = super().get_queryset(request).select_related("server")
        return rows.annotate(called=_calls_today(), failed=_calls_today(status=ToolCall.Status.FAILED))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """For a built-in tool, `only_reads` and `asks_first` are set in code."""
        switches = ("enabled", "only_reads", "asks_first") if obj and obj.server else ("enabled",)
        return [name for _, group in self.fieldsets for name in group["fields"] if name not in switches]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def comes_from(self, tool: Tool) -> str:
        return f"MCP server {tool.server}" if tool.server else "Built in"

    @admin.display(description="Domains")
    def in_domains(self, tool: Tool) -> str:
        return ", ".join(registry.for_operator(tool).domains) or "all"

    def health(self, tool: Tool) -> str:
        return registry.for_operator(tool).reason or "Ready"

    def state(self, tool: Tool) -> str:
        return Truncator(self.health(tool).partition(". ")[0]).chars(50) if tool.enabled else "Switched off"

    @admin.display(description="Median ms")
    def median_ms(self, tool: Tool) -> float | None:
        return registry.for_operator(tool).latency_ms

    @admin.display(description="Calls in 24 h")
    def called(self, tool: Any) -> str:
        address = f"{reverse('admin:tools_toolcall_changelist')}?name={tool.name}"
        return format_html('<a class="cur-link" href="{}">{}</a>', address, tool.called or 0)

    def failed(self, tool: Any) -> int:
        return tool.failed or 0

    @admin.display(description="Arguments")
    def schema(self, tool: Tool) -> str:
        return _as_json(tool.parameters)


@admin.register(Domain)
class DomainAdmin(SwitchableAdmin):
    list_display = ("name", "enabled", "description", "own_tools")
    fields = ("name", "enabled", "description", "prompt", "examples", "tools")
    filter_horizontal = ("tools",)
    search_fields = ("name", "description")
    ordering = ("pk",)

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).prefetch_related("tools")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("name",) if obj and services.is_built_in(obj) else ()

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """A built-in domain would come back at the next start, so it can only be switched off."""
        return super().has_delete_permission(request, obj) and not (obj and services.is_built_in(obj))

    def own_tools(self, domain: Domain) -> str:
        return Truncator(", ".join(sorted(tool.name for tool in domain.tools.all()))).chars(150) or "-"


@admin.register(ToolCall)
class ToolCallAdmin(AuditedAdmin):
    list_display = ("created_at", "name", "status", "given", "took", "user")
    list_filter = ("status", "name", "cached", "timed_out", "created_at")
    search_fields = ("name", "error", "user__username")
    search_help_text = "Tool, error or user"
    fields = readonly_fields = (
        *("name", "service", "user", "created_at", "status", "all_given", "error", "touched"),
        *("latency_ms", "cached", "timed_out", "in_chat"),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return selectors.calls_for_staff(user_of(request)).select_related("user")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser or obj is None or obj.user_id == request.user.pk

    @admin.display(ordering="latency_ms")
    def took(self, call: ToolCall) -> str:
        return "cached" if call.cached else f"{call.latency_ms:,.0f} ms" if call.latency_ms else "-"

    @admin.display(description="Arguments")
    def given(self, call: ToolCall) -> str:
        return (
            Truncator(json.dumps(calls.display_arguments(call), ensure_ascii=False)).chars(80)
            if call.arguments
            else "-"
        )

    @admin.display(description="Arguments")
    def all_given(self, call: ToolCall) -> str:
        return _as_json(calls.display_arguments(call))

    @admin.display(description="Memories that it touched")
    def touched(self, call: ToolCall) -> str:
        return memory_links(call.memories[:100])
