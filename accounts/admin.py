import json
from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.contrib.admin.models import CHANGE, DELETION, LogEntry
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold import forms
from unfold.admin import ModelAdmin, TabularInline

from accounts.access import Scope, admin_scope
from accounts.authentication import user_of
from accounts.keys import revoke_keys
from accounts.models import ApiKey, Share, User, Workspace


def scope_for(request: HttpRequest) -> Scope:
    """Made once a request, since a page asks for it many times."""
    if "admin_scope" not in vars(request):
        vars(request)["admin_scope"] = admin_scope(user_of(request))
    return vars(request)["admin_scope"]


class NamelessLog(ModelAdmin):
    """Django's own log would keep the name that a user gave to a workspace or a key, after both are gone."""

    def _log(self, request: HttpRequest, rows: Iterable[Any], flag: int, message: Any = "") -> None:
        if isinstance(message, list):  # what changed in inlines is named too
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


class ScopedAdmin(NamelessLog):
    """Open to all staff, and limited to what each may see. Nothing is added or changed unless a subclass says so."""

    workspace_field = "workspace"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        visible = scope_for(request).workspace_ids
        return super().get_queryset(request).filter(**{f"{self.workspace_field}__in": visible})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class PermissionPicker(ModelAdmin):
    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Offers only permissions that some page asks for, and not those of the index or the job queue."""
        field = super().formfield_for_manytomany(db_field, request, **kwargs)
        if db_field.related_model is Permission:
            shown = ContentType.objects.get_for_models(*self.admin_site._registry, Share, for_concrete_models=False)
            field.queryset = field.queryset.filter(content_type__in=shown.values())
            field.label_from_instance = lambda permission: permission.name
        return field


admin.site.unregister(Group)


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, PermissionPicker):
    pass


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, PermissionPicker):
    form = forms.UserChangeForm
    add_form = forms.UserCreationForm
    change_password_form = forms.AdminPasswordChangeForm
    list_display = ("username", "timezone", "is_staff", "is_active", "last_login")
    fieldsets = (
        (None, {"fields": ("username", "password", "timezone")}),
        ("Permissions", {"fields": ("is_active", "is_staff", "is_superuser", "groups", "user_permissions")}),
    )

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # a cascade would bypass forgetting; `curation` adds the way that does not


@admin.register(ApiKey)
class ApiKeyAdmin(NamelessLog):
    list_display = ("name", "prefix", "user", "gateway", "created_at", "last_used_at", "revoked_at")
    readonly_fields = ("user", "prefix", "created_at", "last_used_at", "revoked_at")
    search_fields = ("name", "prefix", "user__username")
    actions = ("revoke",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    @admin.action(description="Revoke the selected keys", permissions=["change"])
    def revoke(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        self.message_user(request, f"Revoked: {revoke_keys(keys)}.")


class ShareInline(TabularInline):
    model = Share
    extra = 0


@admin.register(Workspace)
class WorkspaceAdmin(ScopedAdmin):
    workspace_field = "pk"
    list_display = ("name", "owner", "retention_days", "created_at")
    list_select_related = ("owner",)
    fields = ("name", "owner", "created_at", "retention_days")
    readonly_fields = ("name", "owner", "created_at")
    search_fields = ("name", "owner__username")
    inlines = (ShareInline,)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
