from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold import forms
from unfold.admin import ModelAdmin, TabularInline

from accounts.access import admin_scope
from accounts.authentication import user_of
from accounts.keys import revoke_keys
from accounts.models import ApiKey, Share, User, Workspace


class ScopedAdmin(ModelAdmin):
    """Open to all staff, and limited to what each may see. Nothing is added or changed unless a subclass says so."""

    workspace_field = "workspace"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        visible = admin_scope(user_of(request)).workspace_ids
        return super().get_queryset(request).filter(**{f"{self.workspace_field}__in": visible})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


admin.site.unregister(Group)


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, ModelAdmin):
    pass


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, ModelAdmin):
    form = forms.UserChangeForm
    add_form = forms.UserCreationForm
    change_password_form = forms.AdminPasswordChangeForm
    list_display = ("username", "timezone", "is_staff", "is_active", "last_login")
    fieldsets = (
        (None, {"fields": ("username", "password", "timezone")}),
        ("Permissions", {"fields": ("is_active", "is_staff", "is_superuser", "groups", "user_permissions")}),
    )

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # a cascade would bypass forgetting; clear "active" instead


@admin.register(ApiKey)
class ApiKeyAdmin(ModelAdmin):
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
    list_display = ("name", "owner", "created_at")
    readonly_fields = ("name", "owner", "created_at")
    search_fields = ("name", "owner__username")
    inlines = (ShareInline,)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
