"""Threads, plans and session state in the admin. Their text is edited on the users' own pages."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join

from accounts.access import scope_of
from accounts.admin import scope_for
from accounts.authentication import user_of
from curation.admin.base import AuditedAdmin
from kos.work import selectors, threads
from kos.work.clock import at_time
from kos.work.models import Plan, Session, Status, Thread

_MAX_NOTES = 100


@admin.register(Thread)
class ThreadAdmin(AuditedAdmin):
    list_display = ("title", "status", "workspace", "updated_at")
    list_select_related = ("workspace__owner",)
    list_filter = ("status", "updated_at")
    search_fields = ("title", "description")
    ordering = ("-updated_at",)
    actions = ("resume", "pause", "close")
    fields = readonly_fields = (
        "title",
        "status",
        "workspace",
        "description",
        "log",
        "edit",
        "created_at",
        "updated_at",
    )

    def log(self, thread: Thread) -> str:
        notes = ((f"{note.created_at:%Y-%m-%d %H:%M}", note.text) for note in selectors.log_of(thread)[:_MAX_NOTES])
        return format_html_join("", '<p class="whitespace-pre-wrap" dir="auto">{} UTC: {}</p>', notes) or "-"

    def edit(self, thread: Thread) -> str:
        return format_html('<a class="cur-link" href="{}">On its page</a>', thread.url)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is not None and scope_for(request).can_write(obj.workspace_id)

    def delete_model(self, request: HttpRequest, obj: Thread) -> None:
        threads.delete_thread(user=obj.workspace.owner, thread=obj)

    def _set_status(self, request: HttpRequest, rows: QuerySet[Thread], status: str) -> None:
        chosen = list(rows.select_related("workspace__owner"))
        if not all(scope_for(request).can_write(thread.workspace_id) for thread in chosen):
            raise PermissionDenied
        for thread in chosen:
            threads.change_thread(user=thread.workspace.owner, thread=thread, status=status)
        self.message_user(request, f"Now {status}: {len(chosen)}.")

    @admin.action(description="Make active")
    def resume(self, request: HttpRequest, rows: QuerySet[Thread]) -> None:
        self._set_status(request, rows, Status.ACTIVE)

    @admin.action(description="Pause")
    def pause(self, request: HttpRequest, rows: QuerySet[Thread]) -> None:
        self._set_status(request, rows, Status.PAUSED)

    @admin.action(description="Close")
    def close(self, request: HttpRequest, rows: QuerySet[Thread]) -> None:
        self._set_status(request, rows, Status.CLOSED)


class PersonalAdmin(AuditedAdmin):
    """For rows that belong to a user and to no workspace, and so are never shared."""

    list_select_related = ("user",)
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        rows, user = self.model.objects.all(), user_of(request)
        return rows if user.has_perm("memories.read_others") else rows.filter(user=user)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is not None and (user_of(request).is_superuser or obj.user_id == request.user.pk)


@admin.register(Plan)
class PlanAdmin(PersonalAdmin):
    list_display = ("date", "user", "progress")
    list_filter = ("date",)
    search_fields = ("user__username",)
    search_help_text = "Username"
    ordering = ("-date",)
    fields = readonly_fields = ("date", "user", "planned")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        done = Count("items", filter=Q(items__done_on__isnull=False))
        return super().get_queryset(request).annotate(total=Count("items"), done=done)

    def progress(self, plan: Any) -> str:
        return f"{plan.done} of {plan.total} done"

    def planned(self, plan: Plan) -> str:
        items = (
            ("☑" if item.done else "☐", item.text + at_time(item.time)) for item in plan.items.order_by("position")
        )
        return format_html_join("", '<p dir="auto">{} {}</p>', items) or "-"


@admin.register(Session)
class SessionAdmin(PersonalAdmin):
    list_display = ("user", "current_focus", "domain", "updated_at")
    list_filter = ("domain",)
    search_fields = ("user__username", "focus")
    ordering = ("-updated_at",)
    fields = readonly_fields = ("user", "current_focus", "domain", "updated_at")

    def current_focus(self, session: Session) -> str:
        """As its user sees it."""
        return selectors.state_of(scope_of(session.user)).focus or "-"
