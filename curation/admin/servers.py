"""MCP servers. Adding one runs a program on this machine, so only superusers may manage them."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminTextareaWidget, UnfoldBooleanSwitchWidget

from accounts.authentication import user_of
from curation.admin.base import change_links
from kos.mcp import services
from kos.mcp.config import config_of
from kos.tools.models import McpServer


class _WriteOnlyTextarea(UnfoldAdminTextareaWidget):
    def format_value(self, value: Any) -> None:
        return None


class McpServerForm(forms.ModelForm):
    secrets = forms.CharField(
        required=False,
        widget=_WriteOnlyTextarea({"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
        help_text="One a line: NAME=value for a command's variables, or Name: value for an address's headers. "
        "They replace the stored ones, and are never shown again. Leave empty to keep those.",
    )
    remove_secrets = forms.BooleanField(required=False, widget=UnfoldBooleanSwitchWidget)

    class Meta:
        model = McpServer
        fields = ("name", "command", "url", "enabled", "for_everyone", "users")
        widgets = {"command": UnfoldAdminTextareaWidget({"rows": 2, "spellcheck": "false"})}

    def clean(self) -> dict[str, Any]:
        given, stored = self.cleaned_data, self.instance
        typed = given.pop("secrets", "")
        if not self.errors.keys() & {"command", "url"}:
            services.validate_target(given["command"], given["url"])
            if typed or given["remove_secrets"]:
                given["secrets"] = services.read_secrets(typed.splitlines(), for_command=bool(given["command"]))
            elif stored.sealed_secrets and (given["command"], given["url"]) != (stored.command, stored.url):
                problem = "Its secrets were given for another command or address. Enter them again, or remove them."
                self.add_error("secrets", problem)
        if self.errors and typed:
            self.add_error("secrets", "Enter the secrets again, since they are never shown.")
        return given


@admin.register(McpServer)
class McpServerAdmin(ModelAdmin):
    form = McpServerForm
    list_display = ("name", "target", "enabled", "healthy", "tool_count", "problem", "checked_at")
    readonly_fields = ("healthy", "checked_at", "last_error", "stored_secrets", "its_tools")
    autocomplete_fields = ("users",)
    actions = ("check_now",)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        secrets = ("stored_secrets", "secrets", "remove_secrets") if obj and obj.sealed_secrets else ("secrets",)
        health = [("Health", {"fields": ("healthy", "checked_at", "last_error", "its_tools")})] if obj else []
        return [
            (None, {"fields": ("name", "command", "url", *secrets)}),
            ("Who may use it", {"fields": ("enabled", "for_everyone", "users")}),
            *health,
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).annotate(tool_count=Count("tools")).order_by("name")

    def has_module_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_active and user_of(request).is_superuser

    has_view_permission = has_add_permission = has_change_permission = has_delete_permission = has_module_permission

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lets the deletion cascade to the server's tools, although nobody may delete a tool by itself."""
        listed, counts, _, protected = super().get_deleted_objects(objs, request)
        return listed, counts, set(), protected

    def save_model(self, request: HttpRequest, obj: McpServer, form: Any, change: bool) -> None:
        services.save_server(server=obj, secrets=form.cleaned_data.get("secrets"))
        self._report(request, obj)

    def delete_model(self, request: HttpRequest, obj: McpServer) -> None:
        services.remove_server(server=obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        for server in queryset:
            services.remove_server(server=server)

    @admin.action(description="Check now, and list their tools again", permissions=["change"])
    def check_now(self, request: HttpRequest, queryset: QuerySet) -> None:
        for server in queryset:
            services.check_server(server=server)
            self._report(request, server)

    def _report(self, request: HttpRequest, server: McpServer) -> None:
        if server.healthy:
            messages.success(request, f"{server.name} is healthy. Tools found: {server.tools.count()}.")
        elif server.healthy is not None:
            messages.error(request, f"{server.name} does not work. {server.error}")

    @admin.display(description="Command or address")
    def target(self, server: McpServer) -> str:
        whole = server.command or server.url
        return whole if len(whole) <= 60 else f"{whole[:59]}…"

    @admin.display(description="Tools", ordering="tool_count")
    def tool_count(self, server: Any) -> int:
        return server.tool_count

    def problem(self, server: McpServer) -> str:
        return server.error.partition(" Its last output:")[0][:100]

    def last_error(self, server: McpServer) -> str:
        return format_html('<code class="whitespace-pre-wrap">{}</code>', server.error) if server.error else "-"

    def stored_secrets(self, server: McpServer) -> str:
        return ", ".join(config_of(server).secrets) or "They cannot be opened here. Enter them again."

    @admin.display(description="Tools")
    def its_tools(self, server: McpServer) -> str:
        return change_links("tools_tool", server.tools.order_by("name").values_list("pk", "name"))
