"""The audit log, read-only."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.views import ChangeList

from accounts.admin import ScopedAdmin
from accounts.authentication import user_of
from accounts.models import User
from curation import audit
from curation.models import Action, AuditEntry

_MAX_LISTED = 4


def _add_usernames(entries: list[Any]) -> None:
    """Looks usernames up for display, so that the log keeps no name of a deleted account."""
    wanted = {pk for entry in entries for pk in (entry.actor_number, *entry.owners)}
    names = dict(User.objects.filter(pk__in=wanted - {None}).values_list("pk", "username"))
    for entry in entries:
        actor, *owners = (names.get(pk, f"deleted user {pk}") for pk in (entry.actor_number, *entry.owners))
        entry.actor_name, entry.owner_names = actor if entry.actor_number else "Recollect", owners


def _abbreviate(names: list[str], total: int) -> str:
    return ", ".join(names[:_MAX_LISTED]) + (f" and {total - _MAX_LISTED:,} more" if total > _MAX_LISTED else "") or "-"


class EntryList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        _add_usernames(list(self.result_list))
        if not (self.query or self.has_active_filters):  # otherwise the theme offers to "show all"
            self.full_result_count = self.result_count


@admin.register(AuditEntry)
class AuditEntryAdmin(ScopedAdmin):
    list_display = ("at", "who", "action", "what", "whose")
    list_filter = ("action", "at")
    list_per_page = 50
    show_full_result_count = False
    search_fields = ("ids",)
    search_help_text = "An id such as mem_4k2, or a username"
    fields = readonly_fields = ("at", "who", "action", "count", "all_ids", "whose")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return audit.entries_for(user_of(request))

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[EntryList]:
        return EntryList

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        entry = super().get_object(request, object_id, from_field)
        _add_usernames([entry] if entry else [])
        return entry

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        return (audit.naming(queryset, search_term.strip()) if search_term.strip() else queryset), False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def who(self, entry: Any) -> str:
        return entry.actor_name

    def what(self, entry: AuditEntry) -> str:
        if entry.action == Action.RETAIN:
            return f"{entry.ids[0]}: {f'{entry.count:,} days' if entry.count else 'no limit'}"
        return _abbreviate(entry.ids, entry.count)

    @admin.display(description="ids")
    def all_ids(self, entry: AuditEntry) -> str:
        return ", ".join(entry.ids)

    def whose(self, entry: Any) -> str:
        return _abbreviate(entry.owner_names, len(entry.owner_names))
