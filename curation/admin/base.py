"""The base of the admin pages that show users' content."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.safestring import mark_safe

from accounts.admin import ScopedAdmin, scope_for
from accounts.authentication import user_of
from curation import audit
from curation.models import Action
from memories.ids import memory_id


def change_links(model: str, rows: Iterable[tuple[int, str]]) -> str:
    """Links to the admin pages of `model` ("app_model"), from pairs of a primary key and a label."""
    links = ((reverse(f"admin:{model}_change", args=[pk]), label) for pk, label in rows)
    return format_html_join(", ", '<a class="cur-link" href="{}">{}</a>', links) or "-"


def memory_links(pks: Iterable[int]) -> str:
    return change_links("memories_memory", ((pk, memory_id(pk)) for pk in pks))


def errors_as_messages(view: Callable[..., HttpResponse | None]) -> Callable[..., HttpResponse | None]:
    """Shows a service's error above the list that the request came from."""

    @wraps(view)
    def wrapper(admin: "AuditedAdmin", request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse | None:
        try:
            return view(admin, request, *args, **kwargs)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        except Http404 as error:
            messages.error(request, str(error))
        return redirect(admin.list_address(request))

    return wrapper


class AuditedAdmin(ScopedAdmin):
    """Writes to the audit log whenever a page shows another user's content."""

    list_per_page = 50
    show_full_result_count = False

    def rows_shown(self, rows: Sequence[Any]) -> Iterable[audit.Readable]:
        return rows

    def log_reading(self, request: HttpRequest, shown: Iterable[audit.Readable], action: Action = Action.READ) -> None:
        audit.record_reading(reader=user_of(request), action=action, shown=shown)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        if listing := (getattr(response, "context_data", None) or {}).get("cl"):
            # Django accepts any lookup in the query string, so any parameter but page and order may be a search.
            is_search = any(value for name, value in request.GET.items() if name not in ("p", "o"))
            if not is_search:  # otherwise the theme offers to "show all"
                listing.full_result_count = listing.result_count
            shown = self.rows_shown(listing.result_list)
            self.log_reading(request, shown, Action.SEARCH if is_search else Action.LIST)
            if "action_checkbox" in listing.list_display and self.is_in_workspace:
                self.offer_actions(request, response.context_data)
        return response

    @property
    def is_in_workspace(self) -> bool:
        return hasattr(self.model, "workspace_id")

    def offer_actions(self, request: HttpRequest, context: dict[str, Any]) -> None:
        """Only a row that the user may change can be selected."""
        listing, scope = context["cl"], scope_for(request)
        for row in listing.result_list:
            row.is_read_only = not scope.can_write(row.workspace_id)
        if all(row.is_read_only for row in listing.result_list):
            context["action_form"] = None
            listing.list_display = [name for name in listing.list_display if name != "action_checkbox"]

    def action_checkbox(self, obj: Any) -> str:
        return mark_safe("&nbsp;") if getattr(obj, "is_read_only", False) else super().action_checkbox(obj)

    def response_action(self, request: HttpRequest, queryset: QuerySet) -> HttpResponse | None:
        if request.POST.get("select_across") == "1" and self.is_in_workspace:  # "select all" covers only writable rows
            grants = scope_for(request).grants
            queryset = queryset.filter(workspace__in=[grant.workspace_id for grant in grants if grant.can_write])
        return super().response_action(request, queryset)

    def render_change_form(self, request: HttpRequest, context: dict, *args: Any, **kwargs: Any) -> HttpResponse:
        self.log_reading(request, [context["original"], *context.get("also_shown", ())])
        return super().render_change_form(request, context, *args, **kwargs)

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        if request.path != self.list_address():  # Django's autocomplete would bypass the audit log
            return queryset.none(), False
        return super().get_search_results(request, queryset, search_term)

    def list_address(self, request: HttpRequest | None = None) -> str:
        """The list's URL, with the request's filters if the request was made on the list."""
        address = reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")
        return request.get_full_path() if request and request.path == address else address

    def page(self, request: HttpRequest, template: str, title: str, **values: Any) -> HttpResponse:
        """An action's intermediate page. Its form posts the selection again."""
        kept = (ACTION_CHECKBOX_NAME, "action", "select_across")
        selection = [(name, value) for name in kept for value in request.POST.getlist(name)]
        context = {"opts": self.opts, "title": title, "selection": selection, "back": self.list_address(request)}
        context = self.admin_site.each_context(request) | context | values
        return TemplateResponse(request, f"admin/curation/{template}.html", context)
