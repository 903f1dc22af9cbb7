"""The base classes of the admin, and its pages for groups, invitations and API keys."""

import json
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.models import CHANGE, DELETION, LogEntry
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import PermissionDenied
from django.db.models import Case, Q, QuerySet, Value, When
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from oauth2_provider.models import AccessToken, Application, Grant, IDToken, RefreshToken
from unfold.admin import ModelAdmin

from accounts import invitations, quotas
from accounts.access import Scope, admin_scope, scope_of
from accounts.authentication import user_of
from accounts.keys import revoke_keys
from accounts.models import ApiKey, Invitation, Share, Workspace


def scope_for(request: HttpRequest) -> Scope:
    """The admin scope, cached on the request because a page needs it many times."""
    if "admin_scope" not in vars(request):
        vars(request)["admin_scope"] = admin_scope(user_of(request))
    return vars(request)["admin_scope"]


class GuardedHistoryAdmin(ModelAdmin):
    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """Checks the permission first. Django looks the row up first, which reveals whether it exists."""
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        return super().history_view(request, object_id, extra_context)


class AnonymousLogAdmin(GuardedHistoryAdmin):
    """Keeps names out of Django's admin log, where they would outlive a deleted workspace or key."""

    def _log(self, request: HttpRequest, rows: Iterable[Any], flag: int, message: Any = "") -> None:
        if isinstance(message, list):  # the message also names the changed inline rows
            message = json.dumps(
                [
                    {verb: part | {"object": ""} if "object" in part else part}
                    for each in message
                    for verb, part in each.items()
                ]
            )
        for row in rows:
            LogEntry.objects.create(
                user=user_of(request),
                content_type=ContentType.objects.get_for_model(row),
                object_id=row.pk,
                object_repr=f"{self.opts.verbose_name} {row.pk}",
                action_flag=flag,
                change_message=message,
            )

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> None:
        self._log(request, [obj], CHANGE, message)

    def log_deletions(self, request: HttpRequest, queryset: Iterable[Any]) -> None:
        self._log(request, queryset, DELETION)


class StaffReadOnlyAdmin(AnonymousLogAdmin):
    """Read-only, and open to all staff. Subclasses limit the rows in `get_queryset`."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ScopedAdmin(StaffReadOnlyAdmin):
    """Limits the rows to the workspaces in the admin scope."""

    workspace_field = "workspace"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        visible = scope_for(request).workspace_ids
        return super().get_queryset(request).filter(**{f"{self.workspace_field}__in": visible})


class PermissionChoicesAdmin(GuardedHistoryAdmin):
    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Offers only the permissions that an admin page checks, and none of the index or the job queue."""
        field = super().formfield_for_manytomany(db_field, request, **kwargs)
        if db_field.related_model is Permission:
            shown = ContentType.objects.get_for_models(*self.admin_site._registry, Share, for_concrete_models=False)
            field.queryset = field.queryset.filter(content_type__in=shown.values())
            field.label_from_instance = lambda permission: permission.name
        return field


admin.site.unregister(Group)
# The OAuth library's pages would offer grants that are switched off. A connection is listed and revoked as its key.
admin.site.unregister([Application, Grant, AccessToken, RefreshToken, IDToken])


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, PermissionChoicesAdmin):
    """Only superusers may edit groups, since an editor could give their own group any permission."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser

    has_add_permission = has_delete_permission = has_change_permission


def link_page(source: ModelAdmin, request: HttpRequest, link_path: str = "", **values: Any) -> HttpResponse:
    link = link_path and (settings.RECOLLECT_URL.rstrip("/") or request.build_absolute_uri("/")[:-1]) + link_path
    context = source.admin_site.each_context(request) | {"opts": source.opts, "link": link} | values
    return TemplateResponse(request, "admin/accounts/link.html", context)


@admin.register(Invitation)
class InvitationAdmin(AnonymousLogAdmin):
    """Deleting an invitation withdraws it."""

    list_display = ("__str__", "note", "made_by", "expires_at")
    list_select_related = ("made_by",)

    def has_module_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff and invitations.may_invite(user_of(request))

    has_view_permission = has_add_permission = has_delete_permission = has_module_permission

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        made, obj.link_path = invitations.invite(by=user_of(request), note=obj.note)
        obj.pk = made.pk

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        return link_page(
            self,
            request,
            obj.link_path,
            title="The invitation’s link",
            about="Whoever opens it chooses a name and a password, and gets an ordinary account.",
            days=invitations.VALID_DAYS,
            back=reverse("admin:accounts_invitation_changelist"),
        )


@admin.register(ApiKey)
class ApiKeyAdmin(AnonymousLogAdmin):
    list_display = ("name", "prefix", "user", "gateway", "bound_to", "created_at", "last_used_at", "revoked_at")
    readonly_fields = ("user", "prefix", "tokens_spent", "created_at", "last_used_at", "revoked_at")
    search_fields = ("name", "prefix", "user__username")
    actions = ("revoke",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiKey]:
        """Marks keys bound to a workspace outside the admin scope, so that its name can be hidden."""
        hidden = Q(workspace__isnull=False) & ~Q(workspace__in=scope_for(request).workspace_ids)
        is_hidden = Case(When(hidden, then=Value(True)), default=Value(False))
        return super().get_queryset(request).select_related("user", "workspace__owner").annotate(is_hidden=is_hidden)

    def get_exclude(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("workspace",) if obj and obj.is_hidden else ()

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("bound_to", *self.readonly_fields) if obj and obj.is_hidden else self.readonly_fields

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change=change, **kwargs)
        if obj and "workspace" in form.base_fields:
            usable = {*scope_of(obj.user).workspace_ids, obj.workspace_id} & {*scope_for(request).workspace_ids}
            form.base_fields["workspace"].queryset = Workspace.objects.filter(pk__in=usable).select_related("owner")
        return form

    @admin.display(description="Workspace")
    def bound_to(self, key: Any) -> str:
        return "One that you may not see" if key.is_hidden else str(key.workspace or "All")

    def tokens_spent(self, key: ApiKey) -> str:
        return f"{quotas.tokens_spent(key.pk).used:,} today" if key.tokens_per_day else "-"

    @admin.action(description="Revoke the selected keys", permissions=["change"])
    def revoke(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        self.message_user(request, f"Revoked: {revoke_keys(keys)}.")
